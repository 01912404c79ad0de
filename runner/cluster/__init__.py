"""All that talks to Ray. It is imported only by `executor=ray` and by `submit`."""
