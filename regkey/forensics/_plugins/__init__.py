"""Plugins for volatility3. This is the only folder that imports it.

volatility3 is under the Volatility Software License 1.0, a copyleft licence that extends to
programs written to run with it. So these files are offered under that licence as well as under MIT.
They run only inside volatility3's own process.
"""
