#!/bin/sh
# Runs nightly.toml from cron. The JSON lines go to nightly.log, and errors to cron's mail.
#
# Beside this script, put a file nightly.env that only its owner can read:
#   PATH=/opt/kmeans-sql/bin:$PATH
#   KMEANS_SQL_URL='postgresql://segments:PASSWORD@db.example.com/shop'
set -eu
cd "$(dirname "$0")"
set -a
. ./nightly.env
set +a
exec kmeans-sql job nightly.toml >>nightly.log
