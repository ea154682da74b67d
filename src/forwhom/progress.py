"""Which stage the work has reached, for whoever is waiting."""


def stage(description: str) -> None:
    pass
