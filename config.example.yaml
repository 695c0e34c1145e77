# Settings for `plughost serve`. Copy this file to config.yaml, or name it with
# --config. Every key is optional, and the values shown are the defaults.
#
# Edits apply while the host runs, except where a restart is noted. A bad edit
# is logged, and leaves the old settings in force. Flags beat this file.

plugins:
  # Where plugin folders are. Paths are relative to this file.
  directories: [./plugins]
  # With false, folders are read only at start-up and by `plughost reload`.
  auto_scan: true
  # Plugins that are not to run, such as [legacy-search].
  disabled: []
  # While one of these is not serving, outside calls are refused and /readyz
  # fails. Name your guards here, such as [permission-guard].
  required: []
  # Replaces the priority of a plugin's hooks, such as {permission-guard: 1000}.
  # Higher runs first.
  priority_overrides: {}

reload:
  # How long a folder must be quiet before its edit is loaded.
  debounce: 200ms
  # How often every folder is compared with what runs, in case an event was lost.
  rescan: 30s
  # How long new code is on probation. 0s turns probation off.
  probation: 60s
  # How long the installation of a plugin's packages, or its compilation, may take.
  build_timeout: 10m

# Plugins whose new code has to prove itself beside the version that serves. Both
# answer up to `compare` recent calls of read-only tools. Then the new one takes
# each percentage of the tasks in `canary`. Either may be left out. For example:
#   tax: {compare: 200, canary: [5, 25]}
rollouts:

tools:
  # The risk from which a call needs confirmation: low, medium, high or never.
  confirm_from: high

sandbox:
  # With true every plugin is confined, and gets only what is granted below. One
  # that asks for more is blocked, and `plughost show` has the lines to add.
  require: false
  # A plugin that is to be confined is blocked if this system cannot enforce all
  # of that. With true it runs, and its status says what does not hold.
  allow_unenforced: false
  # What each plugin may ask for. Paths start at its folder. For example:
  #   weather: {network: true, read: [~/maps], write: [/var/cache/weather], env: [WEATHER_KEY]}
  grants:

# Models on OpenAI-compatible servers. For example:
#   llama3.2:
#     base_url: http://localhost:11434/v1
#   big:
#     base_url: https://api.deepseek.com
#     model: deepseek-chat
#     api_key: ${env:DEEPSEEK_API_KEY}
#     timeout: 10m
models:

# Named agents. A task that names none gets `default`. For example:
#   default: {model: llama3.2}
#   librarian: {model: big, system: Be brief., tools: [notes/*], max_steps: 20, auto_approve: false}
#   browser: {max_result: 262144, images: true}
agents:

# Plugins that replace parts of the agent, such as {session: sessions}.
slots:

# People and programs with tokens of their own. `plughost token NAME` makes one. For example:
#   billing: {token: "${env:BILLING_TOKEN}", tools: [crm/*], agents: [default], rate: 60/m}
#   oncall: {token: "${env:ONCALL_TOKEN}", role: approver}
callers:

approvals:
  # How long a caller's risky call waits for an approver, and then to be made again.
  expire: 1h

history:
  # How long the journal and the records of calls are kept.
  keep: 30d
  # The most room that they take on the disk. The oldest calls go first.
  max_size: 1GB

admin:
  # The address of the HTTP API. A change takes a restart.
  listen: 127.0.0.1:7420
  # Serves TLS with these PEM files, and picks up renewed ones, such as
  # {cert: cert.pem, key: key.pem}. Turning it on or off takes a restart.
  tls:
  # How long the host serves on after SIGTERM while /readyz fails, so that a load
  # balancer can take it out. The default is 0s, or 10s with a database.
  shutdown_delay:

# The PostgreSQL database that the hosts of a fleet share, such as
# postgres://plughost@db.example.com/plughost?sslmode=verify-full or ${env:NAME}.
# The variable PLUGHOST_DATABASE beats it. A change takes a restart.
database:

# What the fleet's lists call this host. The default is HOSTNAME:PORT.
name:

# Stored versions, plugins' data and the tokens. A change takes a restart.
state_dir: ./.plughost

log:
  # debug, info, warn or error. The variable LOG_LEVEL beats it. For one
  # plugin's debug lines, put a file named _debug.txt in its folder.
  level: info
  # text, json, or auto: text on a terminal and JSON otherwise.
  format: auto
