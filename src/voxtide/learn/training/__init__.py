"""The training loop and its config. `config` and `settings` import no PyTorch."""
