"""The evolutionary search over bodies and settings.

`evolve.py` runs one from start to end. `search.py` is the loop: ask a strategy, evaluate, tell. Its two evaluators are
in `separate_trainings.py` and `shared_policy.py`. `final_evaluation.py` then sets the winner against a baseline.
"""
