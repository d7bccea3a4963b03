import pytest

from tests.conftest import ROOT
from walker.config.evolution import EvolveConfig
from walker.config.genes import Gene
from walker.config.settings import with_config_file
from walker.config.training import TrainConfig
from walker.errors import InputError
from walker.evolution.evolve import configure
from walker.evolution.jobs import JobFactory
from walker.experiments.plan import read_plan, spelt_out
from walker.runs.folder import create_run
from walker.runs.lifecycle import reopen_run

DEFAULT_GENES = ["scale_legs", "lr", "final_effort_weight", "final_std_floor", "speed_limit"]


@pytest.mark.parametrize("algo", ["a3c", "ppo"])
@pytest.mark.parametrize("env", ["BipedalWalker-v3", "BipedalWalkerHardcore-v3"])
def test_the_default_genes_surround_the_tuned_values(algo, env):
    config, tuned = (each.build({"algo": algo, "env": env}) for each in (EvolveConfig, TrainConfig))
    assert list(config.genes) == DEFAULT_GENES
    for gene in config.gene_list:
        assert gene.low < getattr(tuned, gene.name) < gene.high
        assert gene.value_at(gene.position_of(getattr(tuned, gene.name))) == pytest.approx(getattr(tuned, gene.name))


@pytest.mark.parametrize(
    "options",
    [
        {"preset": "plain"},
        {"preset": "plain", "algo": "ppo"},
        {"reward": lambda step: step.reward},
        {"network": f"{ROOT}/examples/my_network.py:layer_norm"},
    ],
)
def test_settings_that_are_not_tuned_for_the_question_are_searched_widely(options):
    config = EvolveConfig.build(options)
    genes = {gene.name: gene for gene in config.gene_list}
    assert list(genes) == ["scale_legs", "lr", "gamma", "tau", "entropy_coef", "num_steps"]
    assert genes["lr"].high > 30 * genes["lr"].low
    assert genes["num_steps"].low < config.training().num_steps < genes["num_steps"].high
    assert isinstance(genes["num_steps"].value_at(0.3), int)
    assert EvolveConfig.restore(config.saved()).genes == config.genes
    assert list(EvolveConfig.build(options | {"genes": {"tau": {"low": 0, "high": 1}}}).genes) == ["scale_legs", "tau"]


def test_a_given_option_is_fixed_and_passed_on():
    config = EvolveConfig.build({"lr": 0.0123, "scale_legs": 1.2, "epochs": 7})
    assert list(config.genes) == DEFAULT_GENES[2:]
    assert (config.training().lr, config.training().scale_legs, config.training().epochs) == (0.0123, 1.2, 7)


def test_gene_scales_worked_by_hand():
    assert Gene("lr", "log", 1e-4, 1e-2).value_at(0.5) == 1e-3
    assert Gene("tau", "linear", 0.5, 0.9).value_at(0.25) == 0.6
    assert [Gene("epochs", "integer", 1, 3).value_at(at) for at in (0, 0.33, 0.34, 0.67, 1)] == [1, 1, 2, 3, 3]
    assert [Gene("algo", "choice", choices=("a3c", "ppo")).value_at(at) for at in (0, 0.5, 1)] == ["a3c", "ppo", "ppo"]


@pytest.mark.parametrize(("preset", "short_dead_zone"), [("grass-long", 0.1), ("hardcore-long", 0.15)])
def test_a_long_searchs_short_confirmations_get_only_the_defaults_that_suit_them(preset, short_dead_zone):
    config = EvolveConfig.build({"preset": preset, "shared_policy": True, "gamma": 0.9, "confirm_steps": 6_000_000})
    usual = TrainConfig.build({"algo": "ppo", "preset": preset.removesuffix("-long")})
    factory = JobFactory(config, None)
    long, short = (factory.fresh_training(0, factory.space.baseline_body, steps).training for steps in (999, 6_000_000))
    assert long.dead_zone == config.dead_zone > 0
    assert long.num_envs > usual.num_envs
    assert (short.dead_zone, short.num_envs, short.lr) == (short_dead_zone, usual.num_envs, usual.lr)
    assert long.gamma == short.gamma == 0.9


def test_a_level_brings_its_course_and_defaults():
    config = EvolveConfig.build({"level": [0, 1, 1, 0, 0, 0, 0, 1]})
    assert (config.env, config.hidden_size) == ("BipedalWalkerLevel-v0", config.training().hidden_size)


def test_a_shared_policy_grows_its_bodies_as_any_training_does():
    config = EvolveConfig.build({"shared_policy": True, "body": "segments", "legs": [1.7] * 8})
    assert config.curriculum == config.training().curriculum == TrainConfig.build({}).curriculum == "body"


def test_genes_that_clash_only_when_both_are_large_are_refused_before_the_search():
    genes = {"lstm_size": {"choices": [16, 0]}, "action_repeat": {"choices": [2, 1]}}
    with pytest.raises(InputError, match="lstm_size needs action_repeat 1"):
        EvolveConfig.build(EvolveConfig.read_values({"genes": genes}))


@pytest.mark.parametrize("genes", [{}, {"tau": {"low": 0.5, "high": 0.9}}, {"dead_zone": {"low": 0, "high": 0.2}}])
def test_resuming_with_the_same_config_file_changes_nothing(tmp_path, genes):
    options = {"body": "segments", "genes": genes, "name": "run", "log_dir": tmp_path, "model_dir": tmp_path}
    given = EvolveConfig.read_values(options)
    first = EvolveConfig.build(given)
    create_run("evolve", first, "")
    _, again, changed = reopen_run(EvolveConfig, "evolve", "run", given)
    assert (again.saved(), changed) == (first.saved(), set())
    other = given | EvolveConfig.read_values({"genes": {"tau": {"low": 0.1, "high": 0.2}}})
    with pytest.raises(InputError, match="keeps its genes"):
        reopen_run(EvolveConfig, "evolve", "run", other)


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({}, (4_000_000, 0)),
        ({"algo": "ppo"}, (8_000_000, 0)),
        ({"steps_per_candidate": 1000}, (1000, 4000)),
        ({"inherit": True}, (800_000, 3_200_000)),
        ({"halving_rounds": 2}, (800_000, 3_200_000)),
        ({"sim": "box2d"}, (600_000, 2_400_000)),
        ({"env": "BipedalWalkerHardcore-v3"}, (8_000_000, 32_000_000)),
    ],
)
def test_a_candidate_gets_a_whole_training_where_that_is_quick(options, steps):
    config = EvolveConfig.build(options)
    assert (config.steps_per_candidate, config.final_steps) == steps


@pytest.mark.parametrize(("steps", "episodes"), [(100_000, (64, 256)), (4_000_000, (256, 1024))])
def test_long_trainings_get_long_tests(steps, episodes):
    factory = JobFactory(EvolveConfig.build({"steps_per_candidate": steps}), None)
    genome = factory.space.start
    jobs = factory.candidate(0, 0, genome, None, 0.0), factory.final_test(0, factory.space.options(genome), b"")
    assert tuple(job.episodes for job in jobs) == episodes


def test_a_search_space_as_people_save_it(tmp_path):
    path = tmp_path / "mon éspace.toml"
    text = 'Steps-Per-Candidate = 1e5\r\n[genes.Entropy-Coef]\r\nLow = 0.001\r\nhigh = 1\r\nscale = "LOG"\r\n'
    path.write_bytes(text.encode("utf-8-sig"))
    config = EvolveConfig.build(with_config_file(EvolveConfig, {"config": path}))
    assert config.gene_list[1:] == [Gene("entropy_coef", "log", 0.001, 1.0)]
    assert config.steps_per_candidate == 100_000


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("genes.lr = {low = 0.1, high = 0.01}", "lr has low 0.1 above high 0.01"),
        ("genes.lr = {low = nan, high = 0.01}", "lr.low must be a number"),
        ("genes.lr = [0.001, 0.01]", "lr must be a table"),
        ("genes.gama = {low = 0, high = 1}", "did you mean gamma?"),
        ('genes.tau = {low = 0, high = 1, scale = "log"}', "above 0"),
        ('genes.tau = {low = 0, high = 1, scale = "cubic"}', "tau.scale must be one of"),
        ('genes.optimizer = {choices = ["Adm"]}', "one of Adam"),
        ("genes.difficulty = {low = 0, high = 1}", "cannot be a gene"),
        ("genes.legs_1 = {low = 1, high = 2}", "with body scale"),
        ('genes.curriculum = {choices = ["none", "terrain"]}', "needs obstacles"),
        ("genes.hidden_size = {low = 8, high = 9}\ninherit = true", "one shape of network"),
        ("genes.epochs = {low = 1, high = 3}", "would change nothing: it needs --algo ppo"),
        ("genes.stagnation_distance = {low = 1, high = 3}\nstagnation_window = 0", "would change nothing"),
        ("genes = {}\nscale_legs = 1", "nothing to search"),
        ("population = 1", "population must be"),
        ("population = 1e9", "population must be"),
        ("elites = 8", "fewer than the population"),
        ("first_steps = 10", "needs --inherit"),
        ("symmetric = true", "needs --body segments"),
        ('objective = "energy"', "needs --strategy nsga2"),
        ("gpu_ids = [200]", "GPU 200"),
    ],
)
def test_a_bad_search_is_refused_before_any_work(cli, tmp_path, text, words):
    (tmp_path / "space.toml").write_text(text)
    done = cli("evolve", "--config", "space.toml")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert words in done.err
    assert not (tmp_path / "logs").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("seed = 1", "plan.toml lists no runs"),
        ("[[run]\n", "line 1"),
        ("[[run]]\n[[run]]\nscale_leg = 1", "plan.toml: run 2: scale_leg is not an option; did you mean scale_legs?"),
        ('[[run]]\ncommand = "eval"', "train or evolve"),
        ("[[run]]\ngrid = {seed = 1}", "table of lists"),
        ("[[run]]\ngrid = {lr = [0.1, -1]}", "lr must be"),
        ('[[run]]\nname = "a/b"', "no slash"),
        ('[[run]]\nname = "a"\n[[run]]\nname = "A"', "two runs are named"),
        ("[[run]]\nworkers = 2", "for the whole batch"),
        ('[[run]]\nname = "x"\ncurriculum = "terrain"', "run x: curriculum terrain needs obstacles"),
        (f"[[run]]\ngrid = {{seed = {[1] * 200}, epochs = {[1] * 200}}}", "more than 10,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_plan_is_refused_before_any_work(cli, tmp_path, text, words):
    (tmp_path / "plan.toml").write_text(text)
    done = cli("batch", "plan.toml")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert words in done.err
    assert not (tmp_path / "logs").exists()


def test_the_examples_are_valid_and_a_plan_can_be_spelt_out(tmp_path):
    _, members = read_plan(ROOT / "examples/batch-plan.toml")
    assert [member.name for member in members[:2]] == ["learners-algoa3c-seed1", "learners-algoa3c-seed2"]
    assert "optimizer" in EvolveConfig.build(members[-1].options).genes
    (tmp_path / "plan.toml").write_text(spelt_out(members))
    assert read_plan(tmp_path / "plan.toml") == ({}, members)


@pytest.mark.parametrize("mode", [{}, {"shared_policy": True}])
@pytest.mark.parametrize("body", [{}, {"body": "segments"}, {"body": "segments", "scale_legs": 1.5}])
@pytest.mark.parametrize("budget", [{}, {"total_steps": 123_456}, {"max_seconds": 50, "final_steps": 7}])
def test_the_whole_run_keeps_its_budget_where_a_long_legged_candidate_has_another(mode, body, budget):
    config = EvolveConfig.build(mode | body | budget)
    assert dict(EvolveConfig.restore(config.saved())) == dict(config)


def test_a_shared_policy_over_leg_scale_trains_for_three_usual_trainings():
    assert EvolveConfig.build({"shared_policy": True}).plain()["total_steps"] == 3 * 4_000_000


def test_a_gene_that_one_of_the_searched_learners_reads_is_allowed():
    genes = {"algo": {"choices": ["a3c", "ppo"]}, "epochs": {"low": 1, "high": 3}}
    assert "epochs" in configure(EvolveConfig.read_values({"genes": genes})).genes


def test_a_gene_at_its_bound():
    assert [Gene("tau", "linear", 0.5, 0.9).bound_at(value) for value in (0.5, 0.7, 0.899)] == ["low", None, "high"]


def test_a_search_on_levels_takes_long_strides_unless_it_starts_from_a_model():
    on_levels = {"env": "BipedalWalkerLevel-v0", "algo": "ppo", "shared_policy": True, "body": "segments"}
    short = EvolveConfig.build(on_levels | {"total_steps": 24_000_000})
    assert short.generations == 18  # 30% of the steps, at 400,000 each
    calm = EvolveConfig.build(on_levels | {"total_steps": 24_000_000, "load": "generalist"})
    assert calm.centre_rate < short.centre_rate
    assert calm.body_spread < short.body_spread
    assert calm.body_mutation < short.body_mutation
