#!/bin/bash
# Replaces a literal text in every text file of a project, and names the files.
#
#   soulfs sh -c "$(cat replace.sh)" ~/project --arg old=getUser --arg new=fetchUser --dry-run

: "${old:?give --arg old=TEXT}" "${new?give --arg new=TEXT}"

pattern=$(printf '%s\n' "$old" | sed 's/[][\\.*^$/]/\\&/g')
replacement=$(printf '%s\n' "$new" | sed 's/[\\&/]/\\&/g')

grep -rlIF --exclude-dir=.git --exclude-dir=node_modules --exclude-dir=target -e "$old" . | sort |
  while IFS= read -r file; do
    sed -i "s/$pattern/$replacement/g" "$file" && echo "$file"
  done
