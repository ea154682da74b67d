"""The model card: Markdown for the Hugging Face Hub with its charts beside it, or one page."""
