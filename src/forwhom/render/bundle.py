"""The Vega libraries as one script. It takes a second to build and never changes, so it is cached."""

import re
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from importlib.metadata import version

from forwhom.render.cache import keep, recall


@cache
def vega_bundle() -> Future[str]:
    return ThreadPoolExecutor(1).submit(_cached_or_built)


def _cached_or_built() -> str:
    name = f"vega-{version('vl-convert-python')}.js"
    if cached := recall(name):
        return cached.decode()
    import vl_convert

    # The function keeps the bundle's short global names to itself.
    bundle = f"(()=>{{{vl_convert.javascript_bundle('window.vegaEmbed = vegaEmbed;')}\n}})();"
    bundle = re.sub(r"<(?=/script|!--)", r"\\x3c", bundle, flags=re.IGNORECASE)
    keep(name, bundle.encode())
    return bundle
