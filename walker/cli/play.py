from walker.cli.options import Parser
from walker.cli.terminal import Terminal
from walker.config.viewing import PlayConfig

EPILOG = """Each model keeps its own body and physics. All walk the first one's course, unless options say otherwise.
With no screen and no --video, it writes walk.gif."""


def run(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("play", "[MODEL ...]", EPILOG)
    about = "a .pt or .onnx file, a run's name, or a shipped model (default: the newest run's)"
    parser.add_argument("models", metavar="MODEL", nargs="*", help=about)
    parser.add_settings(PlayConfig)
    parsed, given = parser.read(arguments)

    from walker.evaluation.judge import conditions
    from walker.evaluation.wording import condition_words
    from walker.viewing.play import play

    showing = play(parsed.models, given, terminal)
    for label, walk in showing.walks:
        changes = condition_words(conditions(walk.course))
        terminal.say(f"{label}: return {walk.total:.1f} in {walk.steps} steps{changes}, {walk.ending or 'not over'}.")
    if showing.video is not None:
        terminal.say(f"Video: {showing.video}")
