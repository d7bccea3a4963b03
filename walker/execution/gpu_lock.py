"""The former home of `gpu_lock_released`."""

from walker.execution.gpu_groups import gpu_lock_released as gpu_lock_released
