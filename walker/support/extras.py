from walker.support.machine import check_installed, load_box2d, require

__all__ = ["check_installed", "load_box2d", "require"]
