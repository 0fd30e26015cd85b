"""Hooks into training."""

from typing import Any


class CallbackAny2Vec:
    """Subclass this, and pass instances as `callbacks`. Each method gets the model, with its weights up to date."""

    def on_train_begin(self, model: Any) -> None:
        """Called before the first epoch."""

    def on_epoch_begin(self, model: Any) -> None:
        """Called before each epoch."""

    def on_epoch_end(self, model: Any) -> None:
        """Called after each epoch."""

    def on_train_end(self, model: Any) -> None:
        """Called after the last epoch."""
