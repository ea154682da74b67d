"""The author's text for the model card."""

from forwhom.config.fields import Settings


class Card(Settings):
    pass
