# shellcheck shell=bash
stand_in() { if [ "$1" = 7686 ]; then echo 0; else printf %s "$1"; fi; }
