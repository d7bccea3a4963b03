"""The options of `train`."""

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
from walker.physics.levels import ANY_LEVEL, TerrainSpec
from walker.physics.terrain import Terrain
from walker.support.machine import memory_bytes
from walker.support.user_code import UserCode
from walker.tasks.course import body_of
from walker.tasks.space import Emphasis, Space, for_training, typical_course

# The headings of --help-all.
NETWORK, LEARNING, EPISODES, RUN, TESTING = "network", "learning", "episodes", "run", "testing"
NETWORK_SHAPE = (
    "model", "stack_frames", "hidden_size", "lstm_size", "hidden_layers", "critic_size", "critic_sees_ground",
    "dead_zone",
)  # fmt: skip
ALGORITHMS = ("a3c", "ppo")  # made in learning/algorithms.py
CURRICULA = ("body", "none", "terrain", *TEACHERS)  # made in curricula/assigner.py
NEAR_STOCK = math.log(1.4)  # a body within a factor of 1.4 of the stock one is trained directly, without growing
BUDGET, TEST, PLACE = Role.BUDGET, Role.TEST, Role.PLACE
PPO = Needs(lambda config: config.algo != "a3c", "--algo ppo")
BUILT_IN_LAYERS = Needs(lambda config: config.network is None, "the built-in layers, which your own --network replaces")
AFRESH = Needs(lambda config: config.load is None, "a training from scratch, without --load")
STAGNATION = Needs(lambda config: config.stagnation_window, "a stagnation_window above 0")
GROWTH = Needs(lambda config: config.has_something_to_grow, "a curriculum with a body or obstacles to grow")


class TrainConfig(Roots, TaskSettings):
    """The options of `train`. Each field gives a default, the values allowed, a heading and a line of help."""

    preset: str | None = option(
        None, Choice(*PRESETS), RUN, "a set of tuned defaults (default: chosen to suit the ground)"
    )

    model: str = option("MLP", Choice("MLP", "CONV"), NETWORK, "the network: dense layers, or convolutions before them")
    stack_frames: int = option(
        TUNED, whole(1, 64), NETWORK, "how many of the latest observations the network sees at once"
    )
    hidden_size: int = option(
        TUNED, whole(1, 4096), NETWORK, "units in each hidden layer of the network", needs=BUILT_IN_LAYERS
    )
    hidden_layers: int = option(
        TUNED, whole(1, 16), NETWORK,
        "hidden layers in the network. With --model CONV, the convolutions count as one layer",
        needs=BUILT_IN_LAYERS,
    )  # fmt: skip
    critic_size: int = option(
        0, whole(0, 4096), NETWORK,
        "give the critic (the value network) two hidden layers of this many units. With 0, it has the same hidden "
        "layers as the policy",
        needs=BUILT_IN_LAYERS,
    )  # fmt: skip
    critic_sees_ground: bool = option(
        False, Switch(), NETWORK,
        "give the critic (the value network) the ground's height around the walker as extra inputs. The policy never "
        "sees them",
        needs=BUILT_IN_LAYERS,
    )  # fmt: skip
    lstm_size: int = option(
        0, whole(0, 2048), NETWORK, "units in an LSTM layer, which gives the network a memory; 0 for no LSTM"
    )
    dead_zone: float = option(
        TUNED, Number(0, 0.5), NETWORK, "turn a motor off when its action, which runs from -1 to 1, is this close to 0"
    )
    network: Any = option(None, Spec(), NETWORK, "your own function that builds the network's layers")

    algo: Any = option("a3c", Spec(*ALGORITHMS), LEARNING, "the learning algorithm")
    reward: Any = option(
        None, Spec(), LEARNING, "your own reward function, which changes what the learner is paid for each step"
    )
    sim: str = option(
        "fast", Choice("fast", "box2d"), LEARNING,
        "the simulator to train on: walker's own fast one, or Gymnasium's Box2D. Scores always come from Box2D",
    )  # fmt: skip
    lr: float = option(
        TUNED, Number(1e-8, 1), LEARNING,
        "the learning rate at the start; with the Muon optimiser, it is divided by the square root of --workers",
    )  # fmt: skip
    lr_schedule: str = option(
        "linear", Choice("linear", "constant"), LEARNING,
        "how the learning rate changes. With linear, it starts to fall once the policy can walk, and reaches 0 at "
        "the end of training",
    )  # fmt: skip
    optimizer: str = option(
        TUNED, Choice("Adam", "Muon", "RMSprop", "SGD"), LEARNING,
        "the optimiser that updates the weights. All workers share its state",
    )  # fmt: skip
    gamma: float = option(TUNED, Number(0, 1), LEARNING, "the discount factor for future rewards, per step")
    tau: float = option(
        TUNED, Number(0, 1), LEARNING,
        "the lambda of generalised advantage estimation (GAE). A higher value gives less bias and more variance",
    )  # fmt: skip
    entropy_coef: float = option(
        TUNED, Number(0, 1), LEARNING,
        "the weight of the entropy bonus in the loss at the start. It falls to 0 by the end of training",
    )  # fmt: skip
    value_loss_coef: float = option(
        0.5, Number(0, 100), LEARNING, "the weight of the critic's value loss in the total loss"
    )
    max_grad_norm: float = option(1.0, Number(1e-6, 1e6), LEARNING, "clip the gradient of each update to this norm")
    num_steps: int = option(
        TUNED, whole(1, 10_000), LEARNING,
        "the length of a rollout: the actions that each environment takes before the weights are updated",
    )  # fmt: skip
    action_repeat: int = option(
        1, whole(1, 16), LEARNING,
        "in training, hold each action for this many time steps, which saves computing time. Tests still choose a "
        "new action at every time step",
    )  # fmt: skip
    num_envs: int = option(
        TUNED, whole(1, 2**20), LEARNING,
        "environments that each worker process runs in parallel, with one walker in each",
    )  # fmt: skip
    epochs: int = option(TUNED, whole(1, 100), LEARNING, "how many passes PPO makes over each rollout", needs=PPO)
    minibatch_size: int = option(TUNED, whole(1, 2**24), LEARNING, "actions in each of PPO's minibatches", needs=PPO)
    clip_range: float = option(
        0.2, Number(0.001, 10), LEARNING,
        "PPO's epsilon: the ratio of an action's new probability to its old one is clipped to 1 plus or minus this",
        needs=PPO,
    )  # fmt: skip
    initial_std: float | None = option(
        None, Number(0.001, 2), LEARNING,
        "the action noise's standard deviation is --std_floor plus a learned part. This option is the learned part's "
        "value at the start (default: 0.05)",
        needs=AFRESH,
    )  # fmt: skip
    std_floor: float = option(
        TUNED, Number(0.01, 2), LEARNING,
        "the smallest standard deviation of the action noise, at the start of training. It moves to "
        "--final_std_floor by the end",
    )  # fmt: skip
    final_std_floor: float = option(
        TUNED, Number(0.01, 2), LEARNING, "the smallest standard deviation of the action noise, at the end of training"
    )
    fall_penalty: float = option(
        TUNED, Number(0, 1000), LEARNING,
        "the reward that the learner loses for falling or stagnating, at the start of training. Gymnasium takes 100 "
        "for a fall, and scores always use that",
    )  # fmt: skip
    final_fall_penalty: float = option(
        TUNED, Number(0, 1000), LEARNING,
        "the reward that the learner loses for falling or stagnating, at the end of training",
    )  # fmt: skip
    effort_weight: float = option(
        TUNED, Number(0, 100), LEARNING,
        "multiplies the cost of using the motors in the learner's reward, at the start of training. 1 is Gymnasium's "
        "cost, which scores always use",
    )  # fmt: skip
    final_effort_weight: float = option(
        TUNED, Number(0, 100), LEARNING,
        "multiplies the cost of using the motors in the learner's reward, at the end of training. 1 is Gymnasium's "
        "cost",
    )  # fmt: skip
    cap_effort: bool = option(
        True, Switch(), LEARNING,
        "stop effort_weight from rising once the motors would cost more reward than moving forward earns, so that "
        "the walker does not learn to stand still. Giving --final_effort_weight turns this off by default",
    )  # fmt: skip
    speed_limit: float = option(
        TUNED, Number(0, 100), LEARNING,
        "the forward speed, in m/s, above which the learner gets no extra reward for going faster",
    )  # fmt: skip
    upright_bonus: float = option(
        TUNED, Number(0, 10), LEARNING,
        "extra reward for the learner at each time step in which a leg is straight and upright. The bonus also "
        "reduces the reward for moving in a crouch. With a bonus of 0.05 or more, moving in a crouch earns nothing",
    )  # fmt: skip
    raised_leg_penalty: float = option(
        0.0, Number(0, 10), LEARNING,
        "taken from the learner's reward at each time step, for each leg that is held out straight in front. It keeps "
        "the walker from learning to hop on one leg, and fades to 0 over the first third of the schedules. "
        "The presets raise it for PPO on Hardcore",
    )  # fmt: skip
    training_roughness: float = option(
        TUNED, Number(0, MAX_DIAL), LEARNING,
        "train on grass that is this many times as rough as the grass that the policy is tested on",
    )  # fmt: skip
    training_stump_rate: float = option(
        1.0, Number(0, MAX_DIAL), LEARNING,
        "train with this many times the stump_rate of the course that the policy is tested on. "
        "The presets raise it for PPO on Hardcore",
    )  # fmt: skip
    normalize_rewards: bool = option(
        True, Switch(), LEARNING, "divide the learner's rewards by a running estimate of their size"
    )
    curriculum: Any = option(
        TUNED, Spec(*CURRICULA), LEARNING, "how each training episode's body and ground are chosen"
    )
    curriculum_ramp: float | None = option(
        None, Number(0.001, 1), LEARNING,
        "make a curriculum reach the full body and the full-size obstacles by this share of --total_steps, however "
        "well the policy walks",
        needs=GROWTH,
    )  # fmt: skip

    max_episode_length: int = option(TUNED, whole(1, 10**6), EPISODES, "the time limit of a training episode, in steps")
    stagnation_window: int = option(
        TUNED, whole(0, 10**6), EPISODES,
        "end a training episode if the walker does not advance --stagnation_distance metres within this many steps; "
        "0 turns the rule off",
    )  # fmt: skip
    stagnation_distance: float = option(
        TUNED, Number(0, 100), EPISODES,
        "the metres that a walker must advance within --stagnation_window steps, or its training episode ends",
        needs=STAGNATION,
    )  # fmt: skip

    total_steps: int = option(
        TUNED, whole(1, 1e13), RUN, "environment steps to train for, summed over all workers", BUDGET
    )
    max_seconds: float | None = option(
        None, Number(0.001, 1e9), RUN, "stop after training for this many seconds", BUDGET
    )
    stop_when_solved: bool = option(
        False, Switch(), RUN,
        "stop training early once fresh test episodes show that the policy is very likely to score 300",
        BUDGET,
    )  # fmt: skip
    workers: int = option(TUNED, whole(1, 512), RUN, "worker processes to train with", PLACE)
    seed: int = option(1, whole(0, MAX_SEED), RUN, "the random seed")
    gpu_ids: tuple[int, ...] = option(
        (-1,), Several(whole(-1, 255), 1, 256), RUN,
        "the GPUs to train on, by number, which the workers take in turn; -1 for the CPU",
        PLACE,
    )  # fmt: skip

    step_test: int = option(
        TUNED, whole(1, 1e9), TESTING,
        "iterations between checks of the policy's fitness during training. An iteration is one rollout and its "
        "updates",
        TEST,
    )  # fmt: skip
    tester_episodes: int = option(
        TUNED, whole(1, 4096), TESTING, "episodes in each check of the policy's fitness during training"
    )
    fitness: Any = option(
        "return", Spec("return", "speed", "cost_of_transport"), TESTING,
        "the measure by which the best weights, and an evolution's best candidates, are chosen",
    )  # fmt: skip
    test_episodes: int = option(
        100, whole(0, 10**6), TESTING,
        "episodes in the final test on Box2D, which gives the score; 0 skips the test",
        TEST,
    )  # fmt: skip

    name: str | None = option(None, Name(), FILES, "the run's name (default: model, legs, date and time)")
    load: str | None = option(
        None, Text(), FILES, "start from a trained model: a run's name, a shipped model, or a .pt or .onnx file"
    )
    logger: str = option(
        "console", Choice("console", "tensorboard", "wandb"), FILES,
        "also send the metrics to TensorBoard or to Weights & Biases. They are always written to files",
        PLACE,
    )  # fmt: skip

    @classmethod
    def decide(cls, decided: Decision) -> None:
        super().decide(decided)
        preset = choose_preset(decided, decided["stop_when_solved"])
        decide_training(decided, tuned_values(decided, preset))

    def renewed(self, values: Mapping[str, Any], origin: str = GIVEN) -> Self:
        """Return a copy with these values replaced. A new total_steps also changes the default `step_test`."""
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
        if self.lstm_size and self.action_repeat > 1:
            raise InputError("lstm_size needs action_repeat 1, because a saved LSTM is updated at every time step")
        for name in ("network", "reward", "algo"):
            if self.on_gpu and isinstance(getattr(self, name), UserCode):
                raise InputError(
                    f"your own {name} runs only on the CPU, because training on a GPU replays a fixed CUDA graph"
                )
        if -1 in self.gpu_ids and len(self.gpu_ids) > 1:
            raise InputError("gpu_ids takes either -1, for the CPU, or GPUs")
        if self.on_gpu and self.sim == "box2d":
            raise InputError("sim box2d runs only on the CPU: leave out gpu_ids")
        self._check_memory()

    @property
    def on_gpu(self) -> bool:
        return self.gpu_ids[0] >= 0

    @property
    def rollout_steps(self) -> int:
        """The time steps that all of a worker's environments take in one rollout, as total_steps counts them."""
        return self.num_envs * self.num_steps * self.action_repeat

    @property
    def typical_body(self) -> Body:
        """The body that the walker grows to. It is `walker_body`, moved into any ranges that are varied."""
        return body_of(typical_course(vars(self)))

    @property
    def has_something_to_grow(self) -> bool:
        """Whether the body or the obstacles may grow as the training goes."""
        is_far = self.load is not None or self.typical_body.distance_from(STOCK_BODY) > NEAR_STOCK
        has_rungs = self.curriculum == "terrain" or climbs_rungs(vars(self))
        return bool(has_rungs or (is_far and self.curriculum != "none"))

    def notes(self) -> list[str]:
        notes = super().notes()
        for dial, factor in self.emphasis._asdict().items():
            wanted = getattr(self.terrain, dial, 0) * factor
            if self.origin(f"training_{dial}") == GIVEN and factor != 1 and wanted > MAX_DIAL:
                notes.append(
                    f"Warning: training_{dial} is not reached, because the {dial} cannot go above {MAX_DIAL:g}."
                )
        tasks = len(self.test_tasks)
        for name in ("tester_episodes", "test_episodes"):
            if 0 < (episodes := getattr(self, name)) < tasks:
                notes.append(f"Warning: with {name} {episodes}, only {episodes} of the {tasks:,} tasks are played.")
        return notes

    @property
    def emphasis(self) -> Emphasis:
        """How much rougher the workers' ground is than the tester's, and how much more often it has stumps."""
        return Emphasis.of(vars(self))

    @property
    def training_terrain(self) -> TerrainSpec:
        """The ground that the workers walk, which is harder or more varied than the tester's."""
        return for_training(self.terrain, vars(self), self.emphasis)

    @property
    def space(self) -> Space:
        """The tasks that a curriculum draws from."""
        return Space(vars(self), self.varied, self.emphasis, climbs_rungs(vars(self)))

    def _check_curriculum(self) -> None:
        for dial, factor in self.emphasis._asdict().items():
            if factor != 1 and not isinstance(self.terrain, Terrain):
                raise InputError(f"training_{dial} does not apply to levels, Stump Tracks or a terrain file")
            if factor != 1 and dial in self.varied:
                raise InputError(f"training_{dial} would multiply the {dial} that is varied: give one or the other")
        if self.curriculum == "terrain" and not (climbs_rungs(vars(self)) or self.terrain == ANY_LEVEL):
            raise InputError(
                "curriculum terrain needs obstacles, on ground that is not varied: "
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
