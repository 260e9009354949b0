package guard

import "github.com/unixagent/ua/internal/getopt"

// services talk to other machines, or to a daemon that has privilege.
var services = [...]tool{
	{names: "gh glab hub", class: Network, style: getopt.Exact, valued: "R|repo=",
		reads:  "/ version completion config/get config/list alias/list",
		writes: "config/set alias/set alias/delete alias/import", erases: "*/delete */delete-asset"},
	{names: "kubectl oc", class: Network, style: getopt.Exact, valued: "n|namespace= context= kubeconfig= cluster= user= s|server= o|output=",
		reads: "/ options completion plugin/list config/view config/current-context config/get-contexts config/get-clusters config/get-users",
		writes: `config/use-context config/rename-context config/set config/unset config/set-context config/set-cluster
			config/set-credentials config/delete-context config/delete-cluster config/delete-user`,
		erases: "delete drain"},
	{names: "docker podman nerdctl docker-compose podman-compose", class: Privileged, style: getopt.Exact,
		valued: "H|host= c|context= config= l|log-level= f|file= p|project-name= profile= env-file=",
		reads:  "completion compose/version buildx/version", erases: "rm rmi down */rm */remove */prune compose/down system/reset"},
	{names: "helm", class: Network, style: getopt.Exact, reads: "version env completion repo/list", builds: "lint template package",
		erases: "uninstall delete", programs: "post-renderer="},
	{names: "terraform tofu", class: Network, style: getopt.OneDash, reads: "version", builds: "validate", writes: "fmt", checks: "check", erases: "destroy"},
	{names: `aws gcloud gsutil az doctl flyctl fly heroku vercel netlify wrangler firebase pulumi ansible ansible-playbook
		rclone s3cmd twine skopeo svn ssh-copy-id ssh-keyscan mail sendmail yt-dlp psql mysql redis-cli mongosh pg_dump`,
		class: Network, style: getopt.Exact, erases: "destroy delete purge s3/rm s3/rb */delete"},
}
