"""The renderers' loops on the CPU. Their results do not depend on the thread count."""
