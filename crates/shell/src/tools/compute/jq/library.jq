# The functions of jq that are simplest in its own language. Each may use those above it.

def error(message): message | error;
def select(f): if f then . else empty end;
def map(f): [.[] | f];
def map_values(f): .[] |= f;
def del(f): delpaths([path(f)]);
def recurse(f): ., (f | recurse(f));
def recurse(f; condition): recurse(f | select(condition));
def walk(f):
  if type == "array" then map(walk(f))
  elif type == "object" then
    map_values([walk(f)] | if length == 0 then _refuse("`walk` that leaves a field with no value") else .[-1] end)
  else . end
  | f;

def values: select(. != null);
def nulls: select(. == null);
def booleans: select(type == "boolean");
def numbers: select(type == "number");
def strings: select(type == "string");
def arrays: select(type == "array");
def objects: select(type == "object");
def iterables: select(type == "array" or type == "object");
def scalars: select(type != "array" and type != "object");

def range($start; $stop; $step): _range($start; $stop; $step);
def range($start; $stop): _range($start; $stop; 1);
def range($stop): _range(0; $stop; 1);
def limit($count; f): _limit($count; f);
def first: .[0];
def last: .[-1];
def nth($at): .[$at];
def last(f): [f][-1];
def nth($at; f):
  [limit($at + 1; f)] | if $at != null and length > $at then last else _refuse("`nth` of no such output") end;
def isempty(f): [first(f)] == [];
def any(f): any(.[]; f);
def all(f): all(.[]; f);
def any: any(.);
def all: all(.);
def IN(f): . as $wanted | [f] | any(. == $wanted);
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);

def paths: path(..) | select(. != []);
def paths(f): . as $root | paths | select(. as $path | $root | getpath($path) | f);
def leaf_paths: paths(scalars);
def to_entries: [keys_unsorted[] as $key | {$key, value: .[$key]}];
def from_entries:
  reduce .[] as $entry ({};
    ($entry | .key // .Key // .name // .Name) as $key
    | if ($key | type) != "string" or ($entry | has("v")) then
        _refuse("`from_entries` on an entry with `v` or without a string as its `key`")
      else . end
    | .[$key] = ($entry | if has("value") then .value else .Value end));
def with_entries(f): to_entries | map(f) | from_entries;
def in(whole): . as $key | whole | has($key);
def inside(whole): . as $part | whole | contains($part);

def sort: _sort(.);
def sort_by(f): _sort(map([f]));
def group_by(f): _group(map([f]));
def unique_by(f): group_by(f) | map(.[0]);
def unique: unique_by(.);
def min: _min(.);
def max: _max(.);
def min_by(f): _min(map([f]));
def max_by(f): _max(map([f]));
def reverse: [.[range(length - 1; -1; -1)]];
def transpose: [range(map(length) | max // 0) as $column | map(.[$column])];
def indices($part):
  if type == "string" and ($part | type) == "string" then _offsets($part)
  elif type == "array" and ($part | type) != "array" then .[[$part]]
  else .[$part] end;
def index($part): indices($part)[0];
def rindex($part): indices($part)[-1];

def test($pattern; $flags): _test($pattern; $flags);
def test($pattern): _test($pattern; null);
def match($pattern; $flags): _match($pattern; $flags)[];
def match($pattern): match($pattern; null);
def capture($pattern; $flags):
  match($pattern; $flags) | [.captures[] | select(.name) | {key: .name, value: .string}] | from_entries;
def capture($pattern): capture($pattern; null);
def scan($pattern): match($pattern; "g") | if .captures == [] then .string else [.captures[].string] end;
def split($pattern; $flags):
  [0, (match($pattern; "g" + $flags) | .offset, .offset + .length), null] as $ends
  | [.[range(0; $ends | length; 2) as $at | {start: $ends[$at], end: $ends[$at + 1]}]];
def splits($pattern; $flags): split($pattern; $flags)[];
def splits($pattern): splits($pattern; null);
def sub($pattern; new; $flags): _sub($pattern; $flags; new);
def sub($pattern; new): _sub($pattern; null; new);
def gsub($pattern; new; $flags): _sub($pattern; $flags + "g"; new);
def gsub($pattern; new): _sub($pattern; "g"; new);

def todate: strftime("%Y-%m-%dT%H:%M:%SZ");
def todateiso8601: todate;
def fromdateiso8601: fromdate;
