"""Everything that a training can be told."""

import math
from collections.abc import Mapping
from typing import Any, Self

from walker.config.course import MAX_SEED
from walker.config.defaults import choose_preset, decide_training, tuned_values
from walker.config.fields import TUNED, Choice, Name, Needs, Number, Role, Several, Spec, Switch, Text, option, whole
from walker.config.origins import COMPUTED, GIVEN, Decision
from walker.config.presets import PRESETS
from walker.config.settings import FILES, Roots
from walker.config.shape import Shape, training_bytes
from walker.config.tasks import TEACHERS, TaskSettings, climbs_rungs
from walker.envs.parameters import MAX_DIAL
from walker.errors import InputError
from walker.physics.body import STOCK_BODY, Body
from walker.physics.levels import TerrainSpec
from walker.physics.terrain import Terrain
from walker.support.machine import memory_bytes
from walker.support.user_code import UserCode
from walker.tasks.course import body_of
from walker.tasks.space import Space, for_training, typical_course

# The headings of --help-all.
NETWORK, LEARNING, EPISODES, RUN, TESTING = "network", "learning", "episodes", "run", "testing"
NETWORK_SHAPE = (
    "model", "stack_frames", "hidden_size", "lstm_size", "hidden_layers", "critic_size", "critic_sees_ground",
    "dead_zone",
)  # fmt: skip
ALGORITHMS = ("a3c", "ppo")  # made in learning/algorithms.py
CURRICULA = ("body", "none", "terrain", *TEACHERS)  # made in curricula/assigner.py
NEAR_STOCK = math.log(1.4)  # a body within this distance needs no growing
BUDGET, TEST, PLACE = Role.BUDGET, Role.TEST, Role.PLACE
PPO = Needs(lambda config: config.algo != "a3c", "--algo ppo")
BUILT_IN_LAYERS = Needs(lambda config: config.network is None, "the built-in layers, in place of your own network")
AFRESH = Needs(lambda config: config.load is None, "new weights, not those of --load")
STAGNATION = Needs(lambda config: config.stagnation_window, "a stagnation_window above 0")
GROWTH = Needs(lambda config: config.has_something_to_grow, "a curriculum with a body or obstacles to grow")


class TrainConfig(Roots, TaskSettings):
    """The options of `train`. Each field gives a default, the values allowed, a heading and a line of help."""

    preset: str | None = option(
        None, Choice(*PRESETS), RUN, "a named set of tuned defaults; without it, the ground chooses one"
    )

    model: str = option("MLP", Choice("MLP", "CONV"), NETWORK, "dense layers, or convolutions over the observations")
    stack_frames: int = option(TUNED, whole(1, 64), NETWORK, "observations that the network sees at once")
    hidden_size: int = option(TUNED, whole(1, 4096), NETWORK, "units in each dense layer", needs=BUILT_IN_LAYERS)
    hidden_layers: int = option(
        TUNED, whole(1, 16), NETWORK, "dense layers; CONV's convolutions count as one", needs=BUILT_IN_LAYERS
    )
    critic_size: int = option(
        0, whole(0, 4096), NETWORK, "units in the critic's two layers; 0 for the policy's sizes", needs=BUILT_IN_LAYERS
    )
    critic_sees_ground: bool = option(
        False, Switch(), NETWORK, "tell the critic the ground around the walker; the policy never sees it",
        needs=BUILT_IN_LAYERS,
    )  # fmt: skip
    lstm_size: int = option(0, whole(0, 2048), NETWORK, "units of LSTM memory; 0 for none")
    dead_zone: float = option(TUNED, Number(0, 0.5), NETWORK, "an action this near to 0 leaves its motor off")
    network: Any = option(None, Spec(), NETWORK, "your own network, in place of the built-in layers")

    algo: Any = option("a3c", Spec(*ALGORITHMS), LEARNING, "the learning algorithm")
    reward: Any = option(None, Spec(), LEARNING, "your own function of each step's reward")
    sim: str = option("fast", Choice("fast", "box2d"), LEARNING, "the simulator that training steps")
    lr: float = option(
        TUNED,
        Number(1e-8, 1),
        LEARNING,
        "the learning rate at the start; Muon divides it by the square root of workers",
    )
    lr_schedule: str = option("linear", Choice("linear", "constant"), LEARNING, "linear falls to 0, once it walks")
    optimizer: str = option(TUNED, Choice("Adam", "Muon", "RMSprop", "SGD"), LEARNING, "the workers share its state")
    gamma: float = option(TUNED, Number(0, 1), LEARNING, "the discount")
    tau: float = option(TUNED, Number(0, 1), LEARNING, "GAE's lambda")
    entropy_coef: float = option(TUNED, Number(0, 1), LEARNING, "the entropy's weight at the start; it falls to 0")
    value_loss_coef: float = option(0.5, Number(0, 100), LEARNING, "the value loss's weight")
    max_grad_norm: float = option(1.0, Number(1e-6, 1e6), LEARNING, "gradients are clipped to this norm")
    num_steps: int = option(TUNED, whole(1, 10_000), LEARNING, "steps in a rollout")
    num_envs: int = option(TUNED, whole(1, 2**20), LEARNING, "walkers for each worker")
    epochs: int = option(TUNED, whole(1, 100), LEARNING, "ppo: passes over each rollout", needs=PPO)
    minibatch_size: int = option(TUNED, whole(1, 2**24), LEARNING, "ppo: steps in each update", needs=PPO)
    clip_range: float = option(0.2, Number(0.001, 10), LEARNING, "ppo: how far a probability may move", needs=PPO)
    initial_std: float | None = option(
        None, Number(0.001, 2), LEARNING, "the action noise above std_floor at the start (default: 0.05)", needs=AFRESH
    )
    std_floor: float = option(TUNED, Number(0.01, 2), LEARNING, "the least action noise at the start")
    final_std_floor: float = option(TUNED, Number(0.01, 2), LEARNING, "the least action noise at total_steps")
    fall_penalty: float = option(
        TUNED, Number(0, 1000), LEARNING, "what a fall or stagnation costs the learner at the start, in place of 100"
    )
    final_fall_penalty: float = option(TUNED, Number(0, 1000), LEARNING, "the fall_penalty at total_steps")
    effort_weight: float = option(
        TUNED, Number(0, 100), LEARNING, "the learner's motor cost at the start, times Gymnasium's"
    )
    final_effort_weight: float = option(TUNED, Number(0, 100), LEARNING, "the effort_weight at total_steps")
    cap_effort: bool = option(
        True, Switch(), LEARNING,
        "hold effort_weight down where the motors would cost more than the distance earns; "
        "off if you give final_effort_weight",
    )  # fmt: skip
    speed_limit: float = option(TUNED, Number(0, 100), LEARNING, "the learner is not paid for going faster, in m/s")
    upright_bonus: float = option(
        TUNED, Number(0, 10), LEARNING, "paid for each step on a straight leg; from 0.05, a crouch earns no progress"
    )
    training_roughness: float = option(
        TUNED, Number(0, MAX_DIAL), LEARNING, "the workers' grass is this many times as rough as the course's"
    )
    normalize_rewards: bool = option(True, Switch(), LEARNING, "divide the learner's rewards by their running size")
    curriculum: Any = option(TUNED, Spec(*CURRICULA), LEARNING, "how the workers' bodies and ground are chosen")
    curriculum_ramp: float | None = option(
        None,
        Number(0.001, 1),
        LEARNING,
        "force a growing curriculum to its target by this share of total_steps",
        needs=GROWTH,
    )

    max_episode_length: int = option(TUNED, whole(1, 10**6), EPISODES, "steps before a training episode is cut")
    stagnation_window: int = option(
        TUNED, whole(0, 10**6), EPISODES, "steps in which a walker must advance; 0 for no rule"
    )
    stagnation_distance: float = option(
        TUNED, Number(0, 100), EPISODES, "metres that it must advance in them", needs=STAGNATION
    )

    total_steps: int = option(TUNED, whole(1, 1e13), RUN, "environment steps, over all workers", BUDGET)
    max_seconds: float | None = option(None, Number(0.001, 1e9), RUN, "seconds of training in this call", BUDGET)
    stop_when_solved: bool = option(
        False, Switch(), RUN, "end once the tester finds it solved on fresh episodes", BUDGET
    )
    workers: int = option(TUNED, whole(1, 512), RUN, "processes", PLACE)
    seed: int = option(1, whole(0, MAX_SEED), RUN, "the seed of all randomness")
    gpu_ids: tuple[int, ...] = option(
        (-1,), Several(whole(-1, 255), 1, 256), RUN, "GPUs, taken by rank in turn; -1 for the CPU", PLACE
    )

    step_test: int = option(TUNED, whole(1, 1e9), TESTING, "iterations between the tester's checks", TEST)
    tester_episodes: int = option(TUNED, whole(1, 4096), TESTING, "episodes in each of the tester's checks")
    fitness: Any = option(
        "return", Spec("return", "speed", "cost_of_transport"), TESTING, "what the tester and the evolution select by"
    )
    test_episodes: int = option(100, whole(0, 10**6), TESTING, "episodes in the final test on Box2D; 0 skips it", TEST)

    name: str | None = option(None, Name(), FILES, "the run's name (default: model, legs, date and time)")
    load: str | None = option(None, Text(), FILES, "start from this run, shipped model, .pt or .onnx file")
    logger: str = option(
        "console", Choice("console", "tensorboard", "wandb"), FILES, "where metrics go, besides the files", PLACE
    )

    @classmethod
    def decide(cls, decided: Decision) -> None:
        super().decide(decided)
        decide_training(decided, tuned_values(decided, choose_preset(decided)))

    def renewed(self, values: Mapping[str, Any], origin: str = GIVEN) -> Self:
        """Return the same settings, but for these values. A new budget spaces the tester's checks anew."""
        config = super().renewed(values, origin)
        if config.total_steps == self.total_steps or config.origin("step_test") != COMPUTED:
            return config
        step_test = TrainConfig.build(config.plain() | {"step_test": None}).step_test
        return config.renewed({"step_test": step_test}, COMPUTED)

    def check(self) -> None:
        """Raise InputError if the options contradict each other, or need more memory than there is."""
        super().check()
        self._check_curriculum()
        if self.network is not None and (self.model != "MLP" or self.lstm_size):
            raise InputError("network takes the place of the built-in layers: leave out --model CONV and --lstm_size")
        for name in ("network", "reward", "algo"):
            if self.on_gpu and isinstance(getattr(self, name), UserCode):
                raise InputError(f"your own {name} runs only on the CPU, for a GPU replays its work as a fixed graph")
        if -1 in self.gpu_ids and len(self.gpu_ids) > 1:
            raise InputError("gpu_ids takes either -1, for the CPU, or GPUs")
        if self.on_gpu and self.sim == "box2d":
            raise InputError("sim box2d runs only on the CPU: leave out gpu_ids")
        self._check_memory()

    @property
    def on_gpu(self) -> bool:
        return self.gpu_ids[0] >= 0

    @property
    def typical_body(self) -> Body:
        """The body that the growth is measured to: `walker_body`, moved into the ranges that are varied."""
        return body_of(typical_course(vars(self)))

    @property
    def has_something_to_grow(self) -> bool:
        """Whether the body or the obstacles may grow as the training goes."""
        is_far = self.load is not None or self.typical_body.distance_from(STOCK_BODY) > NEAR_STOCK
        return bool(climbs_rungs(vars(self)) or (is_far and self.curriculum != "none"))

    def notes(self) -> list[str]:
        notes = super().notes()
        roughness = getattr(self.terrain, "roughness", 0) * self.training_roughness
        if self.origin("training_roughness") == GIVEN and self.training_roughness != 1 and roughness > MAX_DIAL:
            notes.append(f"Warning: training_roughness is not reached, for roughness ends at {MAX_DIAL:g}.")
        tasks = len(self.test_tasks)
        for name in ("tester_episodes", "test_episodes"):
            if 0 < (episodes := getattr(self, name)) < tasks:
                notes.append(f"Warning: with {name} {episodes}, only {episodes} of the {tasks:,} tasks are played.")
        return notes

    @property
    def training_terrain(self) -> TerrainSpec:
        """The ground that the workers walk, which is rougher or more varied than the tester's."""
        return for_training(self.terrain, vars(self), self.training_roughness)

    @property
    def space(self) -> Space:
        """The tasks that a curriculum draws from."""
        return Space(vars(self), self.varied, self.training_roughness, climbs_rungs(vars(self)))

    def _check_curriculum(self) -> None:
        if self.training_roughness != 1 and not isinstance(self.terrain, Terrain):
            raise InputError("training_roughness does not apply to levels, Stump Tracks or a terrain file")
        if self.training_roughness != 1 and "roughness" in self.varied:
            raise InputError("training_roughness would multiply the roughness that is varied: give one or the other")
        if self.curriculum == "terrain" and not climbs_rungs(vars(self)):
            raise InputError(
                "curriculum terrain needs obstacles, on one course that is not varied: "
                "give --level, --terrain, --difficulty or --env BipedalWalkerHardcore-v3"
            )
        if self.curriculum in TEACHERS and not self.space.names:
            raise InputError(
                f"curriculum {self.curriculum} needs tasks to choose from: give --vary, or ground with obstacles"
            )
        if self.curriculum_ramp is not None and self.curriculum == "none":
            raise InputError("curriculum_ramp needs a curriculum that grows, not --curriculum none")

    @property
    def shape(self) -> Shape:
        return Shape.of(dict(self))

    def _check_memory(self) -> None:
        needed = training_bytes(self.shape, dict(self))
        if needed > memory_bytes():
            raise InputError(
                f"these workers, num_envs, num_steps and network need about {needed / 1e9:,.0f} GB of memory, "
                f"and this machine has {memory_bytes() / 1e9:,.0f}"
            )
