from pathlib import Path

from forwhom.render.job import Job


def handout_files(job: Job) -> dict[Path, bytes]:
    return {}
