"""The training loop and its config. Only `config` and `settings` import no PyTorch."""
