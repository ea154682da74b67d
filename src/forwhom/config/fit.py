"""Settings for choosing and fitting a model."""

from forwhom.config.fields import Selection, Settings, Texts


class Fit(Settings):
    features: Texts
    train: Selection = {}
