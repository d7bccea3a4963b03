"""What a visitor does on the page, by mouse, finger and keyboard."""

import json
import shlex
import shutil
import subprocess
from contextlib import chdir

import numpy as np
import pytest

from tests.conftest import TINY, flags, wait_until
from tests.viewing.playground.kit import ask, playground, write_page
from walker.cli.options import Parser
from walker.config.scoring import EvalConfig
from walker.envs.box2d_ground import draw_ground
from walker.physics.batch import terrain_rows
from walker.physics.state import POINTS
from walker.runs.models import course_for, load_model, shipped_models
from walker.viewing.playground.content import GROUNDS, SUGGESTIONS

pytestmark = pytest.mark.slow
HULL_SPEED = "const hull = simulator.block.bodies[content.constants.HULL]; return [hull.vx[0], hull.vy[0]];"
HEIGHTS = "return [...race.race.heights];"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("playground")
    with chdir(folder):  # so that its commands name the program by a whole path
        return write_page(folder / "page.html", "stock-grass", "evolved-hardcore", "legs1.2")


@pytest.fixture
def page(browser, path):
    with playground(browser, path) as page:
        yield page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def on_stage(page, across, down):
    box = page.locator("#stage").bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, *places):
    page.mouse.move(*on_stage(page, *places[0]))
    page.mouse.down()
    for place in places[1:]:
        page.mouse.move(*on_stage(page, *place), steps=3)
    page.mouse.up()


def card(page, shown, lane=0):
    return page.locator(f"[data-shows={shown}]").nth(lane)


def wait_for_text(locator, text):
    locator.filter(has_text=text).wait_for()


def words_in(line):
    """Return what follows the program's name, which in a checkout is a Python and main.py."""
    return shlex.split(line)[2:]


def copied_words(page):
    """Copy the command, and return what follows the program's name on the clipboard."""
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(page, "Copy")
    page.get_by_role("button", name="Copied").wait_for()
    line = page.evaluate("navigator.clipboard.readText()")
    assert line == page.text_content("#command")
    return words_in(line)


def course_in(words):
    """Return the course that an eval command's words describe."""
    parser = Parser("eval")
    parser.add_argument("model")
    parser.add_settings(EvalConfig)
    parsed, given = parser.read(words[1:])
    return course_for(load_model(parsed.model), given)


def check_the_command_gives_the_screen(page):
    course = course_in(words_in(page.inner_text("#command")))
    body, terrain = ask(page, "return [[...simulator.block.body[race.race.chosen.lane]], world.terrainRow()];")
    np.testing.assert_allclose(body, np.asarray(course.walker_body), rtol=1e-6)
    np.testing.assert_allclose(terrain, terrain_rows(np.asarray(course.terrain)), rtol=1e-6)


def test_it_opens_walking_and_says_what_its_returns_are(browser, path):
    with playground(browser, path, motion="no-preference", width=400) as page:
        page.wait_for_function("document.querySelector('[data-shows=distance]').textContent > 0.5")
        assert "are not scores" in page.inner_text("header")


def test_a_hard_shove_fells_a_walker_and_it_starts_again(browser, tmp_path):
    with playground(browser, write_page(tmp_path / "page.html", "stock"), width=400) as page:
        for _ in range(2):
            drag(page, (0.5, 0.05), (0.2, 0.95))
        assert (
            ask(page, "for (let step = 0; step < 200; step++) race.stepRace(); return race.walkers[0].state;") == "fell"
        )
        press(page, "Play")
        wait_until(lambda: ask(page, "return race.race.episode;") > 0)


def test_it_steps_once_and_runs_at_the_chosen_speed(browser, path):
    with playground(browser, path, width=400) as page:
        press(page, "Step")
        wait_for_text(card(page, "seconds"), "0.02")
        page.clock.install()
        page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
        page.reload()
        page.wait_for_selector("body[data-ready]")
        for speed, steps in (("1", 50), ("0.25", 12.5)):
            page.select_option("#speed", speed)
            before = ask(page, "return race.walkers[0].steps;")
            page.dispatch_event("#play", "click")
            page.clock.run_for(1000)  # the page's own clock, which is not the real one
            page.dispatch_event("#play", "click")
            assert ask(page, "return race.walkers[0].steps;") - before == pytest.approx(steps, abs=2)


def test_a_drag_shoves_by_its_length_and_a_click_does_not(page):
    before = ask(page, HULL_SPEED)
    drag(page, (0.5, 0.5))
    assert ask(page, HULL_SPEED) == before
    drag(page, (0.5, 0.7), (0.5, 0.4))
    assert np.subtract(ask(page, HULL_SPEED), before) == pytest.approx([0, 3], abs=0.05)
    assert page.inner_text("#hint") == "Shoved by 3.0 m/s"


def test_a_finger_shoves_too(browser, path):
    with playground(browser, path, width=400, touch=True) as page:
        before, session = ask(page, HULL_SPEED), page.context.new_cdp_session(page)
        for kind, across in (("touchStart", 0.7), ("touchMove", 0.5), ("touchMove", 0.3), ("touchEnd", None)):
            points = [dict(zip("xy", on_stage(page, across, 0.5), strict=True))] if across else []
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        wait_for_text(page.locator("#hint"), "Shoved")
        assert ask(page, HULL_SPEED)[0] < before[0] - 3


def test_the_keyboard_reaches_the_stage_the_pen_and_the_sliders(page):
    before = ask(page, HULL_SPEED)
    for key in ("Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert ask(page, HULL_SPEED)[0] == pytest.approx(before[0] + 2)

    heights = ask(page, HEIGHTS)
    for key in [*["Tab"] * 5, "ArrowRight", *["Shift+Tab"] * 5, *["ArrowRight"] * 15, *["ArrowUp"] * 4]:
        page.keyboard.press(key)
    assert np.subtract(ask(page, HEIGHTS), heights).max() == pytest.approx(0.6, abs=0.1)

    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.name") == "gravity":
            page.keyboard.press("ArrowLeft")
    assert "--gravity 0.99" in page.inner_text("#command")


def test_racers_share_their_ground_and_physics_but_not_their_legs(page):
    page.fill("#physics-gravity", "0.5")
    page.fill("#dials-difficulty", "1")
    page.get_by_role("radio", name="legs1.2").check()
    page.fill("#legs-legs_2", "1.5")
    state = ask(
        page,
        """const { physics, bodies, ground } = simulator.block;
        return [[...physics.gravity], [...bodies[0].half_length], ground.height.map(row => row.join())];""",
    )
    gravities, thighs, grounds = (each[:3] for each in state)
    assert gravities == [0.5] * 3
    assert np.divide(thighs, thighs[0]) == pytest.approx([1, 1.51921, 1.2 * 1.5])
    assert len(set(grounds)) == 1
    assert page.get_attribute("#legs-scale_legs-trained", "aria-label") == "trained on 1.2"


def test_the_copied_commands_run_with_a_sliders_value(page, tmp_path, cli):
    page.fill("#physics-gravity", "0.8")
    assert copied_words(page) == ["eval", "stock-grass", "--gravity", "0.8"]
    line = f"{page.inner_text('#command')} --episodes 1 --workers 1 --json"
    done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["physics"]["gravity"] == 0.8

    page.get_by_role("radio", name="Train it").check()
    assert cli(*copied_words(page), *flags(**TINY, name="tuned")).status == 0
    assert load_model(tmp_path / "models" / "tuned").settings["gravity"] == 0.8


def test_whatever_is_moved_the_command_gives_the_world_on_the_screen(page):
    random = np.random.default_rng(0)
    for name in SUGGESTIONS:
        press(page, name)
        check_the_command_gives_the_screen(page)
    for lane, env in enumerate([*GROUNDS] * 2):
        page.check(f"[name=walker][value='{lane % 3}']")
        page.check(f"[name=ground][value='{env}']")
        check_the_command_gives_the_screen(page)
        for group in ("[data-ground]", "details") * 3:
            sliders = page.locator(f"{group} input[type=range]:visible")
            slider = sliders.nth(int(random.integers(sliders.count())))
            slider.press(random.choice(["Home", "End", "PageUp", "PageDown"]))
            check_the_command_gives_the_screen(page)
    page.press("#legs-scale_legs", "End")
    page.press("#legs-legs_3", "End")
    check_the_command_gives_the_screen(page)
    press(page, "Reset")
    assert words_in(page.inner_text("#command")) == ["eval", "evolved-hardcore", "--env", "BipedalWalker-v3"]


def test_drawn_ground_is_saved_as_the_file_that_lays_the_same_ground(page, tmp_path, cli):
    page.check("[name=ground][value='BipedalWalkerHardcore-v3']")
    page.get_by_role("radio", name="Draw ground").check()
    before = ask(page, "camera.moveCamera(Infinity, 1, true);" + HEIGHTS)
    drag(page, (0.35, 0.6), (0.5, 0.4), (0.51, 0.9), (0.8, 0.55))
    drawn = ask(page, HEIGHTS)
    assert np.subtract(drawn, before).max() > 1
    with page.expect_download() as download:
        press(page, "Save ground")
    download.value.save_as(tmp_path / download.value.suggested_filename)

    words = copied_words(page)
    course = course_in(words)
    laid = draw_ground(course.terrain, 0, course.trail)
    np.testing.assert_allclose(laid.height[0, :POINTS], drawn, atol=1e-4)
    assert not course.trail.walls
    done = cli(*words, "--episodes", 1, "--workers", 1)
    assert (done.status, "Warning" in done.err) == (0, False), done.err


def test_a_page_opens_on_the_ground_of_a_file(browser, cli, tmp_path):
    (tmp_path / "steps.csv").write_text("x,height\n0,0\n3,0\n3,0.4\n9,1\n")
    assert cli("play", "stock", "--terrain", "steps.csv", "--page", "page.html").out == "Playground: page.html\n"
    with playground(browser, tmp_path / "page.html") as page:
        heights, [box] = ask(page, "return [[...race.race.heights], race.race.boxes];")
    assert (heights[-1] - heights[0], box["top"] - heights[0]) == pytest.approx((1, 0.4), abs=1e-4)


def test_a_name_stays_text(browser, cli, tmp_path):
    name = "<img src=x onerror=alert(1)>'\" $(touch ran) <!--<script>{{ 7 }}"
    shutil.copy(shipped_models()["stock"], tmp_path / f"{name}.pt")
    assert cli("play", f"{name}.pt", "stock", "--page", "page.html").status == 0
    with playground(browser, tmp_path / "page.html", width=400) as page:
        assert page.locator(".walker b").first.text_content() == name
        assert page.locator("img").count() == 0
        assert copied_words(page) == ["eval", f"./{name}.pt"]
        assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_it_fits_a_phone_in_light_and_dark(browser, path):
    # Whatever reaches past the page's edge, or is cut off.
    faults = """[...document.querySelectorAll("button, select, label, canvas, code, .value, .about > *")].filter(each =>
        each.getBoundingClientRect().right > innerWidth || each.scrollWidth > each.clientWidth + 1
    ).map(each => each.outerHTML.slice(0, 100))"""
    soil = "[...document.getElementById('stage').getContext('2d').getImageData(2, 265, 1, 1).data]"
    colours = {}
    for scheme in ("light", "dark"):
        with playground(browser, path, width=400, scheme=scheme) as page:
            colours[scheme] = page.evaluate(soil)
            for choice in page.locator("[name=ground]").all():
                choice.check()
                assert page.evaluate(faults) == []
    assert colours["light"][3] == colours["dark"][3] == 255
    assert sum(colours["dark"]) < sum(colours["light"])
