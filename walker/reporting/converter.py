"""All that calls vl-convert. It runs only in child processes: its JavaScript engine does not survive a fork.

As a script, it turns the Vega-Lite spec on its input into a picture on its output.
"""

import sys

import vl_convert

PNG_SCALE = 3  # about 300 dots an inch across a page


def bundle() -> str:
    """Return Vega, Vega-Lite and Vega-Embed as one script."""
    return vl_convert.javascript_bundle()  # type: ignore[call-arg]


def convert(spec: str, suffix: str) -> bytes:
    """Return the picture of a Vega-Lite spec, in the format that a file's suffix names."""
    if suffix == ".svg":
        return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
    if suffix == ".pdf":
        return vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[])
    return vl_convert.vegalite_to_png(spec, scale=PNG_SCALE, allowed_base_urls=[])


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(convert(sys.stdin.read(), sys.argv[1]))
    except ValueError as error:
        sys.exit(" ".join(str(error).splitlines()[:2]))  # the rest is JavaScript's traceback
