"""The author's text for the model card."""

from pydantic import Field

from forwhom.config.fields import Settings, Text


class Card(Settings):
    name: Text | None = Field(
        None, description="The model's name. Unset: `title`, or else the model's column."
    )
    description: Text | None = Field(
        None, description="What the model does. Markdown, like all the prose here."
    )
    version: Text | None = Field(None, description="The version that was audited.")
    date: Text | None = Field(None, description="When the model was made.")
    developers: Text | None = Field(None, description="The person or organisation that made it.")
    model_type: Text | None = Field(None, description="The kind of model, and its features.")
    license: Text | None = Field(None, description="The terms of use.")
    citation: Text | None = Field(None, description="A paper or page about it, and how to cite it.")
    contact: Text | None = Field(None, description="Where to send questions.")
    intended_use: Text | None = Field(None, description="What the model is for.")
    intended_users: Text | None = Field(None, description="Who is meant to use it.")
    out_of_scope: Text | None = Field(None, description="What it must not be used for.")
    business_outcome: Text | None = Field(None, description="The business outcome that the model serves.")
    business_metric: Text | None = Field(
        None, description="The key of the metric that stands for that outcome: `recall`, `cost`, `mae`."
    )
    factors: Text | None = Field(
        None, description="The groups and conditions that may affect performance, and why these were audited."
    )
    threshold_reason: Text | None = Field(None, description="Why the threshold is where it is.")
    evaluation_data: Text | None = Field(
        None, description="Where the audited data comes from, and why it was chosen."
    )
    training_data: Text | None = Field(None, description="What the model was trained on.")
    ethical_considerations: Text | None = Field(
        None, description="Sensitive data, possible harms, and what is done about them."
    )
    caveats: Text | None = Field(None, description="Your own caveats and recommendations.")
    hub_task: Text | None = Field(
        None,
        description="The Hugging Face task id in `model-index`. "
        "Unset: the card's `pipeline_tag`, or else `tabular-classification` or `tabular-regression`.",
    )
    hub_dataset: Text | None = Field(
        None, description="The Hugging Face id of the audited data. Unset: made from the file's name."
    )
