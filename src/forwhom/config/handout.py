"""The instructor's choices for the handout."""

from pydantic import Field

from forwhom.config.fields import Settings, Text


class Handout(Settings):
    column: Text | None = Field(
        None, description="The group column that the lessons follow. Unset: that of the leading finding."
    )
