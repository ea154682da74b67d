"""The Vega libraries as one script. It takes a second to build and never changes, so it is cached."""

import re
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.metadata import version

from forwhom.errors import AuditError
from forwhom.render.cache import cache_folder
from forwhom.safe_write import write_all


@cache
def vega_bundle() -> Future[str]:
    return ThreadPoolExecutor(1).submit(_cached_or_built)


def _cached_or_built() -> str:
    folder = cache_folder()
    path = folder and folder / f"vega-{version('vl-convert-python')}.js"
    if path and path.exists():
        return path.read_text(encoding="utf-8")
    import vl_convert

    # The function keeps the bundle's short global names to itself.
    bundle = f"(()=>{{{vl_convert.javascript_bundle('window.vegaEmbed = vegaEmbed;')}\n}})();"
    bundle = re.sub(r"<(?=/script|!--)", r"\\x3c", bundle, flags=re.IGNORECASE)
    if path:
        with suppress(AuditError):
            write_all({path: bundle.encode()})
    return bundle
