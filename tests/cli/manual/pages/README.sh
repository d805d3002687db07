# shellcheck shell=bash
prepare() { mkdir ~/project; }
