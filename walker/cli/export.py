from walker.cli.options import Parser
from walker.cli.terminal import Terminal
from walker.config.viewing import ExportConfig

EPILOG = """The graph takes raw observations. With stacked frames or an LSTM it also takes `state`:
zeros at an episode's start, and after that the `next_state` that it gave."""


def run(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("export", "MODEL --onnx FILE", EPILOG)
    parser.add_argument("model", metavar="MODEL", help="a .pt file, a run's name, or a shipped model")
    parser.add_settings(ExportConfig)
    parsed, given = parser.read(arguments)
    config = ExportConfig.build(given)

    from walker.viewing.export import export

    path, signature = export(parsed.model, config)
    terminal.say(f"Wrote {path}. {signature}")
