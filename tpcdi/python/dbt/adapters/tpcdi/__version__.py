"""dbt looks for it here."""

import tpcdi

version = tpcdi.__version__
