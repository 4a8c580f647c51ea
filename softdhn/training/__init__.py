"""A module, a data module and a Trainer put together; callbacks; and the files of a fit."""
