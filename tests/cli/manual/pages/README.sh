# shellcheck shell=bash
# Its reader starts from nothing.
prepare() { :; }
