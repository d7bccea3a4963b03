"""Walks an exported policy on Gymnasium's own walker, with no import of walker or torch.

python main.py export MODEL --onnx policy.onnx
python examples/run_onnx.py policy.onnx
"""

import argparse
import json
import os

import gymnasium as gym
import numpy as np

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or onnxruntime reports to its maker over the network

import onnxruntime

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("file", help="what `export --onnx` wrote")
session = onnxruntime.InferenceSession(parser.parse_args().file)
about = session.get_modelmeta().custom_metadata_map
if set(json.loads(about["legs"])) != {1.0}:
    print(f"This policy was trained for the legs {about['legs']}, and Gymnasium's are the stock ones.")
if set(json.loads(about.get("physics", "{}")).values()) - {1.0}:
    print(f"This policy was trained for the physics {about['physics']}, and Gymnasium's are all 1.")

env = gym.make(about["env"] if about["env"] in gym.registry else "BipedalWalkerHardcore-v3")
observation, _ = env.reset(seed=0)
# Every episode starts from a state of zeros. A policy with no frame stack and no LSTM takes none.
state = {each.name: np.zeros((1, each.shape[1]), np.float32) for each in session.get_inputs()[1:]}
total, over = 0.0, False
while not over:
    action, *next_state = session.run(None, {"observation": observation[None], **state})
    state = dict(zip(state, next_state, strict=True))
    observation, reward, terminated, truncated, _ = env.step(action[0])
    total, over = total + float(reward), terminated or truncated
print(f"Return {total:.1f}")
