"""The dbt adapter of the profile type `tpcdi`."""

from dbt.adapters.base import AdapterPlugin
from dbt.include.tpcdi import PACKAGE_PATH

from .adapter import TpcdiAdapter
from .connections import TpcdiCredentials

# dbt's own base class does not fit the protocol that it asks for.
Plugin = AdapterPlugin(TpcdiAdapter, TpcdiCredentials, PACKAGE_PATH)  # type: ignore[arg-type]
