package guard

import "github.com/unixagent/ua/internal/getopt"

// viewers only read, unless an option says otherwise.
var viewers = [...]tool{
	{names: "sort", valued: "k|key= t|field-separator= S|buffer-size= c|check?", outputs: "o|output= T|temporary-directory=", programs: "compress-program="},
	{names: "rg", style: getopt.Exact, programs: "pre= hostname-bin=",
		valued: "e|regexp= g|glob= t|type= T|type-not= f|file= r|replace= A= B= C= m= M= E= j= d="},
	{names: "ag ack", style: getopt.Exact, programs: "pager="},
	{names: "ast-grep", style: getopt.Exact, valued: "p|pattern= r|rewrite= l|lang=", edits: "U|update-all i|interactive", writes: "new test"},
	{names: "shuf iconv", valued: "i= n= f= t=", outputs: "o|output="},
	{names: "tree", style: getopt.Exact, valued: "L= P= I= H= T=", outputs: "o=", edits: "R"},
	{names: "less", valued: "p= P= x= b= h= j= y= z=", outputs: "o|O|log-file|LOG-FILE=", edits: "k|lesskey-file= lesskey-src= lesskey-content="},
	{names: "man", valued: "M= S= s= L=", programs: "P|pager= H|html?", edits: "C|config-file="},
	{names: "bat batcat", style: getopt.Exact, programs: "pager=", writes: "cache"},
	{names: "file", valued: "m= f= F= e= P=", edits: "C|compile"},
	{names: "sdiff diff3", outputs: "o|output=", programs: "diff-program="},
	{names: "yq", style: getopt.Exact, valued: "o= p= I=", edits: "i|inplace|in-place s|split-exp="},
	{names: "xmllint", style: getopt.OneDash, outputs: "o|output=", edits: "shell"},
	{names: "ss", valued: "f= A= F=", removes: "K|kill", outputs: "D|diag="},
	{names: "nm objdump", edits: "plugin="},
	{names: "pkg-config pkgconf", style: getopt.Exact, outputs: "log-file="},
	{names: "cloc scc", style: getopt.OneDash, outputs: "o|out|output|report-file= sql= counted= ignored= found=", programs: "extract-with=", edits: "strip-comments= format-multi="},
	{names: "identify", style: getopt.OneDash, outputs: "write="},
	{names: "ffprobe", style: getopt.OneDash, outputs: "o=", edits: "report"},
	{names: "diffstat", outputs: "o= e="},
	{names: "pv", valued: "s= L= N= i=", outputs: "o|output= P|pidfile="},
	{names: "delta", style: getopt.Exact, programs: "pager="},
	{names: "apt-cache", writes: "gencaches", edits: "o|option= c|config-file= p|pkg-cache= s|src-cache="},
	{names: "nvidia-smi", style: getopt.OneDash, outputs: "f|filename=", removes: "r|gpu-reset", edits: "pm|persistence-mode= pl|power-limit= c|compute-mode= e|ecc-config="},
	{names: "fuser", valued: "n=", removes: "k|kill"},
	{names: "journalctl", valued: "u= n= p= o= t= g= S= U=", removes: "vacuum-size= vacuum-time= vacuum-files= rotate flush"},
}
