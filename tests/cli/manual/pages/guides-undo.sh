# shellcheck shell=bash
prepare() { after_setup; }
