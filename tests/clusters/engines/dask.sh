# shellcheck shell=bash
# Pitwall starts Dask itself.

export PITWALL_TEST_DASK=${build:?}/dask
