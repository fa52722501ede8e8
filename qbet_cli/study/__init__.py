"""The application, and the Python API: settings in, typed results out. It tells a listener of its progress."""
