"""Independent jobs side by side on this machine's cores: in this process, and in helper processes.

Jobs write their own results, so it makes no difference who takes which.
"""
