# From the cases, each with what explain `said`: a line for each, and the figures. The rules are in bench/field.

def median: if length == 0 then null else sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2 end;
def percent: if . == null then "none" else "\(. * 1000 | round / 10)%" end;
def seconds: if . == null then "?" elif fabs < 0.1 then "\(. * 1e4 | round / 10) ms" else "\(. * 100 | round / 100) s" end;
def count(condition): map(select(condition)) | length;
def share(condition): "\(count(condition)) of \(length)\(if length > 0 then " (\(count(condition) / length | percent))" else "" end)";
def blames: .host or .link or (.hosts + .links | length) > 0;
def words: if . == null then "nothing" else
    [.cause, .link // .host // (.links + .hosts | select(length > 0) | "[\(join(" "))]"), .process, (.lost_s | seconds),
     (select(.lost_low_s) | "(\(.lost_low_s | seconds) to \(.lost_high_s | seconds))")] | map(values) | join(" ") end;

def grade($case):
    if IN(.cause; $case.causes[]) | not then "WRONG"
    elif $case.link then
        if .link == $case.link then "right"
        elif .link == null and (.links | length) <= 3 and IN(.links[]?; $case.link) then "listed" else "WRONG" end
    elif $case.hosts then if .hosts == $case.hosts or IN(.host; $case.ends[]) then "right" else "WRONG" end
    elif .host == $case.host and ($case.processes == null or IN(.process; $case.processes[])) then "right"
    else "WRONG" end;

def judged:
    . as $case
    | if .wall_s == null then .grade = "failed"
      elif .fault == null then
        .blamed = ([0, (.said.findings[] | select(blames).lost_s)] | max) / .wall_s
        | .grade = if .blamed > 0.05 then "BLAMES" else "quiet" end
      else
        (first(.said.findings[] | select(grade($case) != "WRONG")) // {}) as $priced
        | .counts = (.true_s >= 0.2 * .quiet_s)
        | .grade = if .counts then .said.findings[0] // {} | grade($case) else "slight" end
        | select(.counts) += {
            error: ((($priced.lost_s // 0) - .true_s) / .true_s | fabs),
            is_in_range: ($priced.lost_low_s != null and $priced.lost_low_s <= .true_s and .true_s <= $priced.lost_high_s),
            width: (if $priced.lost_low_s and $priced.lost_s > 0 then ($priced.lost_high_s - $priced.lost_low_s) / 2 / $priced.lost_s else null end)}
      end;

def line:
    "\(.grade + "      " | .[:6]) \(.program) \(.rate): "
    + if .fault then "\(.words) = \(.causes[0]) \(.link // .host // (.hosts // [] | join(" "))), \(.true_s | seconds) on \(.quiet_s | seconds)" else .wall_s | seconds end
    + " | \(.said.verdict // "no verdict"): \(.said.findings[0] | words)";

def figures:
    map(select(.counts)) as $counted
    | "== \($counted | length) faulty runs count; \(count(.grade == "slight")) cost too little, and \(count(.grade == "failed")) failed",
      ($counted
       | "== first finding right: \(share(.grade == "right")); right or listed: \(share(.grade != "WRONG"))",
         "== right, by fault: \(group_by(.fault) | map("\(.[0].fault) \(count(.grade == "right"))/\(length)") | join(", "))",
         "== median error of the price: \(map(.error) | median | percent)",
         "== truth in the range: \(share(.is_in_range)); median range: ±\(map(.width | values) | median | percent)",
         "== called healthy or the job's own: \(count(IN(.said.verdict; "healthy", "job"))); with no verdict: \(count(.said.verdict == null))"),
      "== quiet runs that blame a host or link for over 5%: \(map(select(.blamed)) | share(.grade == "BLAMES"))";

map(judged) | sort_by(.program, .rate, .fault, .run)
| if $as_json then .[] | tojson
  else group_by(.map != null)[] | (.[] | line), "== \(if .[0].map then "simulated" else "in the lab" end)", figures end
