# Served as /openapi.json, with the anchors written out. openapi_test.go keeps it true.
openapi: 3.1.0
info:
  title: plughost
  version: "1"
  description: >-
    Inspect, change and call the plugins of a running host. A host on a loopback
    address with no named callers also opens the operations marked x-loopback to requests without a token.
    Those get nothing that came from a call, a log or a secret's default.
    Answers may gain fields.
servers: [{url: ., description: The host that served this description.}]
security: [{admin: []}]

paths:
  /healthz:
    get:
      operationId: health
      summary: Whether the process runs
      security: []
      responses:
        "200": {description: It does., content: {application/json: {schema: {required: [status], type: object, properties: {status: {const: ok}}}}}}
        default: &error {$ref: "#/components/responses/Error"}
  /readyz:
    get:
      operationId: ready
      summary: Whether start-up has settled, and no required plugin or guard is down
      security: []
      responses:
        "200": {description: Both hold., content: {application/json: {schema: {required: [status], type: object, properties: {status: {const: ready}}}}}}
        default: *error
  /metrics:
    get:
      operationId: metrics
      security: &viewers [{admin: []}, {viewer: []}]
      summary: Metrics for Prometheus
      x-loopback: true
      responses: {"200": {description: The metrics., content: {text/plain: {}}}, default: *error}
  /openapi.json:
    get:
      operationId: describe
      summary: This description
      security: []
      responses: {"200": {description: OpenAPI 3.1., content: {application/json: {schema: {type: object}}}}, default: *error}
  /:
    get:
      operationId: dashboard
      summary: The dashboard
      security: []
      responses: {"200": {description: Its page., content: {text/html: {}}}, default: *error}
  /assets/{file}:
    get:
      operationId: dashboardFile
      summary: A file of the dashboard
      security: []
      parameters: [{name: file, in: path, required: true, schema: &text {type: string}}]
      responses: {"200": {description: The file., content: {text/javascript: {}, text/css: {}, image/svg+xml: {}}}, default: *error}

  /v1/sign-in/code:
    post:
      operationId: issueSignInCode
      security: *viewers
      summary: Make a code that signs in once, within two minutes
      description: This takes the admin token itself, not a pass.
      responses:
        "200":
          description: The code.
          content: {application/json: {schema: {type: object, required: [code, expires], properties: {code: *text, expires: &time {type: string, format: date-time}}}}}
        default: *error
  /v1/sign-in:
    post:
      operationId: signIn
      summary: Trade a code for a pass, which stands in for the admin token for 12 hours
      security: []
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [code], properties: {code: *text}}}}}
      responses:
        "200": {description: The pass., content: {application/json: {schema: {type: object, required: [token, expires], properties: {token: *text, expires: *time}}}}}
        default: *error
    delete:
      operationId: signOut
      security: *viewers
      summary: End the pass that this request bears
      responses:
        "200":
          description: Whether it bore one.
          content: {application/json: {schema: {type: object, required: [signed_out], properties: {signed_out: &flag {type: boolean}}}}}
        default: *error

  /v1/plugins:
    get:
      operationId: listPlugins
      security: *viewers
      summary: The plugins, in load order
      x-loopback: true
      parameters:
        - {name: state, in: query, schema: &state {$ref: "#/components/schemas/State"}}
        - &category {name: category, in: query, schema: *text}
      responses:
        "200":
          description: Those that match, and what is wrong with the host as a whole, if anything is.
          content:
            application/json:
              schema:
                type: object
                required: [plugins]
                properties:
                  plugins: {type: array, items: {$ref: "#/components/schemas/Plugin"}}
                  alerts: {type: array, items: {$ref: "#/components/schemas/Alert"}}
                  host: {type: string, description: "In a fleet, the name of the host that answers."}
        default: *error
    post:
      operationId: addPlugin
      summary: Fetch a plugin, and write its folder into the first plugin directory
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [source]
              properties:
                source: {type: string, description: "npm:PACKAGE, pypi:PACKAGE or a git URL."}
                name: *text
                ref: *text
                path: *text
                args: &lines {type: array, items: *text}
                with: *lines
                program: *text
                python: *text
                build: *flag
      responses: &installed
        "200":
          description: What the folder holds now.
          content: {application/json: {schema: {$ref: "#/components/schemas/InstallReport"}}}
        default: *error
  /v1/imports:
    post:
      operationId: importServers
      summary: Write a folder for each MCP server that plughost import has converted
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [servers]
              properties:
                servers:
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: *text
                      manifest: {type: object, description: That of an MCP server.}
                      config: {type: object, additionalProperties: *text}
                      secrets: *lines
                      notes: *lines
                      incomplete: {type: boolean, description: A value has yet to be set.}
                      problem: {type: string, description: Why it is to be skipped.}
      responses:
        "200":
          description: What became of each.
          content:
            application/json:
              schema:
                type: object
                required: [imported, skipped]
                properties:
                  imported: {type: array, items: {type: object, properties: {server: *text, plugin: *text, dir: *text, enabled: *flag, secrets: *lines, notes: *lines}}}
                  skipped: {type: array, items: {type: object, properties: {server: *text, reason: *text}}}
        default: *error
  /v1/deployments:
    post:
      operationId: deploy
      summary: Prove plugins on this host, and have every host serve them
      description: All are deployed or none. To hang up before the proof is done calls the deployment off.
      parameters:
        - {name: stream, in: query, description: "Stream the progress, and then the answer, as lines.", schema: *flag}
        - {name: force, in: query, description: As in a reload., schema: *flag}
        - {name: wait, in: query, description: "Answer only once each rollout has ended, or is held.", schema: *flag}
        - {name: replace_config, in: query, description: Drop the settings that were edited through a host., schema: *flag}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [plugins]
              properties:
                plugins:
                  type: array
                  minItems: 1
                  items:
                    type: object
                    required: [name, digest, archive]
                    properties:
                      name: *text
                      digest: {type: string, description: Of the files in the archive.}
                      archive: {type: string, contentEncoding: base64, description: "The folder as a gzipped tar file, without config.json."}
                      config: {type: string, contentEncoding: base64, description: "config.json, if there is one."}
      responses:
        "200":
          description: The fleet has taken it, though a host may be stuck. A stream's schema is that of each line, and an empty line only keeps it open.
          content:
            application/json: {schema: &deployment {$ref: "#/components/schemas/Deployment"}}
            application/x-ndjson:
              schema: {oneOf: [{$ref: "#/components/schemas/HostProgress"}, {const: {}}, *deployment, {$ref: "#/components/schemas/Failure"}]}
        default: *error
  /v1/deployments/{name}:
    parameters: [{name: name, in: path, required: true, schema: *text}]
    delete:
      operationId: undeploy
      summary: Remove a deployed plugin from every host
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema: {type: object, required: [name, effects], properties: {name: *text, effects: {type: array, items: {$ref: "#/components/schemas/Effect"}}}}
        default: *error
  /v1/hosts:
    get:
      operationId: listHosts
      security: *viewers
      summary: What each host of the fleet serves
      responses:
        "200":
          description: The hosts, by name. Only admins get the texts of errors.
          content:
            application/json:
              schema:
                type: object
                required: [hosts]
                properties:
                  hosts: {type: array, items: {$ref: "#/components/schemas/Host"}}
                  problem: {type: string, description: Why only this host is listed.}
        default: *error
  /v1/plugins/{name}:
    parameters: &name [{name: name, in: path, required: true, schema: *text}]
    get:
      operationId: showPlugin
      security: *viewers
      summary: One plugin
      x-loopback: true
      responses:
        "200": {description: The plugin as it is now., content: {application/json: {schema: {$ref: "#/components/schemas/Plugin"}}}}
        default: *error
  /v1/plugins/{name}/reload:
    parameters: *name
    post:
      operationId: reload
      summary: Load what the folder holds, and lift the pin
      parameters: [&force {name: force, in: query, description: "Cancel running calls, end the old process first, and go ahead if on_unload fails.", schema: *flag}]
      requestBody: {content: {application/json: {schema: {type: object, properties: {force: *flag}, additionalProperties: false}}}}
      responses: &changed
        "200": {description: "The plugin as it is now, and the effects.", content: {application/json: {schema: {$ref: "#/components/schemas/ChangedPlugin"}}}}
        default: *error
  /v1/plugins/{name}/rollback:
    parameters: *name
    post:
      operationId: rollback
      summary: Drop the candidate or restore an earlier version, and pin the plugin there
      parameters:
        - &to {name: to, in: query, description: A version or digest in the history. The default is the newest., schema: *text}
        - &expected {name: candidate, in: query, description: "A version or digest. Unless that is the candidate, the answer is a conflict.", schema: *text}
        - {name: reason, in: query, description: "Why, for the pin and the journal.", schema: *text}
        - *force
      requestBody: {content: {application/json: {schema: {type: object, properties: {to: *text, candidate: *text, reason: *text, force: *flag}, additionalProperties: false}}}}
      responses: *changed
  /v1/plugins/{name}/promote:
    parameters: *name
    post:
      operationId: promote
      summary: Make the candidate serve, whatever its stage
      parameters: [*expected]
      requestBody: {content: {application/json: {schema: {type: object, properties: {candidate: *text}, additionalProperties: false}}}}
      responses: *changed
  /v1/plugins/{name}/diff:
    parameters: *name
    get:
      operationId: diff
      security: *viewers
      summary: The files that a rollback would change
      parameters: [*to]
      responses:
        "200":
          description: What would happen to each.
          content: {application/json: {schema: {type: object, required: [changes], properties: {changes: {type: array, items: {$ref: "#/components/schemas/Change"}}}}}}
        default: *error
  /v1/plugins/{name}/effects:
    parameters: *name
    get:
      operationId: effects
      security: *viewers
      summary: What an action would stop or discard
      parameters: [{name: action, in: query, required: true, schema: {type: string, enum: [reload, rollback, promote, enable, disable, undeploy]}}, *to, *expected, *force]
      responses:
        "200":
          description: Its effects.
          content: {application/json: {schema: {type: object, required: [effects], properties: {effects: &effects {type: array, items: {$ref: "#/components/schemas/Effect"}}}}}}
        default: *error
  /v1/plugins/{name}/enable:
    parameters: *name
    post: {operationId: enable, summary: Let a disabled plugin run, responses: *changed}
  /v1/plugins/{name}/disable:
    parameters: *name
    post: {operationId: disable, summary: Unload a plugin and its dependents, responses: *changed}
  /v1/plugins/{name}/login:
    parameters: *name
    post:
      operationId: beginLogin
      summary: Begin a sign-in to the plugin's remote server
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {redirect_url: *text, server: *text}, additionalProperties: false}
      responses:
        "200":
          description: A person is to open url. The browser ends at redirect_url, which the manifest may have set.
          content:
            application/json:
              schema: {type: object, required: [id, url, redirect_url], properties: {id: *text, url: *text, redirect_url: *text}}
        default: *error
  /v1/logins/{login}:
    parameters: [{name: login, in: path, required: true, description: The id that began it., schema: *text}]
    post:
      operationId: finishLogin
      summary: Finish a sign-in with the whole address that the browser ended at
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [redirected_to], properties: {redirected_to: *text}, additionalProperties: false}
      responses:
        "200": {description: The plugin after its try at starting., content: {application/json: {schema: {$ref: "#/components/schemas/Plugin"}}}}
        default: *error
  /v1/plugins/{name}/update:
    parameters: *name
    post:
      operationId: updatePlugin
      summary: Resolve the plugin's source again, and replace its folder
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties: {to: *text, ref: *text, with: *lines, without: *lines, program: *text, python: *text, build: *flag, force: *flag, dry_run: *flag}
      responses: *installed
  /v1/plugins/{name}/logout:
    parameters: *name
    post:
      operationId: logout
      summary: Delete the tokens for the plugin's remote servers
      responses:
        "200": {description: They are gone., content: {application/json: {schema: {required: [status], type: object, properties: {status: {const: signed out}}}}}}
        default: *error
  /v1/plugins/{name}/config:
    parameters: *name
    get:
      operationId: showConfig
      security: *viewers
      summary: The config in force
      responses:
        "200":
          description: The config, with each secret as "[redacted]".
          headers: {ETag: &etag {description: For If-Match., schema: *text}}
          content: &object {application/json: {schema: {type: object}}}
        default: *error
    put:
      operationId: setConfig
      summary: Write to config.json what differs from the config that GET gives
      parameters: &ifMatch [{name: If-Match, in: header, description: An ETag. If it is stale the answer is conflict., schema: *text}]
      requestBody: {description: '"[redacted]" keeps a secret as it was.', content: *object}
      responses:
        "200":
          description: The config, as GET gives it.
          headers: &saved {ETag: *etag, Plughost-In-Force: {description: Whether the edit is in force., schema: *flag}}
          content: *object
        default: *error
    patch:
      operationId: editConfig
      summary: Edit config.json in place
      parameters: *ifMatch
      requestBody:
        required: true
        description: A JSON Patch.
        content:
          application/json:
            schema:
              type: array
              items:
                type: object
                required: [op, path]
                properties: {op: {type: string, enum: [add, remove, replace, move, copy, test]}, path: *text, from: *text, value: {}}
      responses:
        "200":
          description: The edit is saved.
          headers: *saved
          content:
            application/json:
              schema:
                type: object
                required: [in_force]
                properties:
                  config: {type: object, description: As GET gives it. Absent if none is in force.}
                  in_force: *flag
                  reason: {type: string, description: Why the edit is not in force.}
                  failed: {type: boolean, description: That is because the folder does not load.}
                  effects: *effects
        default: *error
  /v1/plugins/{name}/logs:
    parameters: *name
    get:
      operationId: logs
      security: *viewers
      summary: A plugin's log, oldest first
      parameters:
        - &follow {name: follow, in: query, description: "Stream one entry a line, until the host stops.", schema: *flag}
        - &last {name: last, in: query, description: Only this many of the newest entries. Not with follow., schema: {type: integer, minimum: 1}}
      responses:
        "200":
          description: The entries. A stream's schema is that of each line.
          content:
            application/x-ndjson: {schema: &logEntry {$ref: "#/components/schemas/LogEntry"}}
            application/json: {schema: {type: object, required: [entries], properties: {entries: {type: array, items: *logEntry}}}}
        default: *error
  /v1/journal:
    get:
      operationId: journal
      security: *viewers
      summary: The newest 10,000 entries of the journal that match, oldest first
      parameters:
        - {name: plugin, in: query, schema: *text}
        - &byHost {name: host, in: query, description: The name of one host of a fleet., schema: *text}
        - {name: search, in: query, description: "Words that must all occur, in any case.", schema: *text}
        - &outcomes {name: outcome, in: query, description: "One or more, with commas between.", schema: *text}
        - &since {name: since, in: query, description: "An RFC 3339 time, or how long ago, such as 2h or 7d.", schema: *text}
        - &until {name: until, in: query, description: "Like since. What happened at that very time is left out.", schema: *text}
        - &before {name: before, in: query, description: The "previous" of an earlier answer., schema: *text}
        - *follow
        - *last
      responses:
        "200":
          description: The entries. A stream's schema is that of each line.
          content:
            application/x-ndjson: {schema: &journalEntry {$ref: "#/components/schemas/JournalEntry"}}
            application/json: {schema: {type: object, required: [entries], properties: {entries: {type: array, items: *journalEntry}, previous: *text, partial: &partial {type: string, description: "Why this is not the answer for the whole fleet, if it is not."}}}}
        default: *error
  /v1/calls:
    get:
      operationId: listCalls
      security: *viewers
      summary: A page of the records of calls, oldest first
      parameters:
        - &byCaller {name: caller, in: query, schema: *text}
        - &byTool {name: tool, in: query, description: "A name, or a glob such as crm/*.", schema: *text}
        - *byHost
        - *outcomes
        - *since
        - *until
        - {name: limit, in: query, description: "The size of the page: 1,000 if left out, and 10,000 at most.", schema: {type: integer, minimum: 1}}
        - {name: after, in: query, description: The "next" of an earlier answer., schema: *text}
        - *last
        - *before
      responses:
        "200":
          description: The records, with "next" or "previous" if there are more.
          content:
            application/json:
              schema:
                type: object
                required: [calls]
                properties:
                  calls: {type: array, items: {$ref: "#/components/schemas/CallRecord"}}
                  next: *text
                  previous: *text
                  unwritten: {type: integer, description: "The latest calls that no page can show, while the history cannot be written."}
                  partial: *partial
        default: *error
  /v1/calls/summary:
    get:
      operationId: summariseCalls
      security: *viewers
      summary: The number, errors and durations of calls, in about 120 steps of time at most
      parameters: [*byCaller, *byTool, *byHost, *outcomes, *since, *until]
      responses:
        "200":
          description: The steps, oldest first.
          content:
            application/json:
              schema: {type: object, required: [step_ms, buckets], properties: {step_ms: {type: integer}, buckets: {type: array, items: {$ref: "#/components/schemas/CallBucket"}}, partial: *partial}}
        default: *error

  /v1/events:
    get:
      operationId: listEvents
      summary: Each event's hooks, in running order
      security: &everyRole [{admin: []}, {viewer: []}, {caller: []}]
      x-loopback: true
      responses:
        "200":
          description: The chains, by the event's name.
          content:
            application/json:
              schema: {type: object, required: [events], properties: {events: {type: object, additionalProperties: {type: array, items: {$ref: "#/components/schemas/Hook"}}}}}
        default: *error
  /v1/events/{event}:
    post:
      operationId: emit
      summary: Run the hooks of an event that is not one of the host's own
      security: &callers [{admin: []}, {caller: []}]
      parameters:
        - {name: event, in: path, required: true, schema: *text}
        - &trace {name: trace, in: query, description: Add each hook that ran to the answer or the error., schema: *flag}
        - &confirm
          name: confirm
          in: query
          description: With true, approve tools that need confirmation. With ask, have the call wait at each. Not with the call token.
          schema: {type: string, enum: ["true", "false", ask]}
      requestBody: {description: The payload., content: {application/json: {schema: {}}}}
      responses:
        "200": {description: What the hooks made of it., content: {application/json: {schema: {$ref: "#/components/schemas/Outcome"}}}}
        default: *error
  /v1/tools:
    get:
      operationId: listTools
      summary: The tools that can be called from outside
      security: *everyRole
      x-loopback: true
      responses:
        "200":
          description: The tools in load order.
          content: {application/json: {schema: {type: object, required: [tools], properties: {tools: {type: array, items: {$ref: "#/components/schemas/Tool"}}}}}}
        default: *error
  /v1/tools/{plugin}/{tool}:
    post:
      operationId: callTool
      summary: Call a tool
      security: *callers
      parameters: [{name: plugin, in: path, required: true, schema: *text}, &tool {name: tool, in: path, required: true, schema: *text}, *trace, *confirm]
      requestBody: &arguments {description: The arguments., content: *object}
      responses: &result
        "200":
          description: Its result.
          content: {application/json: {schema: &toolResult {type: object, required: [result], properties: {result: {}, trace: &traced {$ref: "#/components/schemas/Trace"}}}}}
        default: *error
  /v1/tools/{tool}:
    post:
      operationId: callToolByBareName
      summary: Call a tool that only one plugin has
      security: *callers
      parameters: [*tool, *trace, *confirm]
      requestBody: *arguments
      responses: *result

  /v1/skills:
    get:
      operationId: listSkills
      summary: The skills
      security: *everyRole
      x-loopback: true
      parameters: [*category]
      responses:
        "200":
          description: Those that match.
          content: {application/json: {schema: {type: object, required: [skills], properties: {skills: {type: array, items: {$ref: "#/components/schemas/Skill"}}}}}}
        default: *error
  /v1/run:
    post:
      operationId: run
      summary: Give the agent a task
      security: *callers
      parameters: [{name: stream, in: query, description: "Stream the progress, and then the answer, as lines.", schema: *flag}, *trace]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [input]
              additionalProperties: false
              properties:
                input: {description: Text or content parts., type: [string, array], items: {type: object}}
                session: *text
                agent: *text
                headers: &texts {type: object, additionalProperties: *text}
      responses: &run
        "200":
          description: The output. A stream's schema is that of each line.
          content:
            application/json: {schema: &output {$ref: "#/components/schemas/Output"}}
            application/x-ndjson: {schema: {oneOf: [{$ref: "#/components/schemas/Progress"}, *output, {$ref: "#/components/schemas/Failure"}]}}
        default: *error
  /v1/run/{confirmation}:
    post:
      operationId: confirm
      summary: Answer the confirmation that a task waits for, and follow the task from there
      description: Only an admin can approve.
      security: *callers
      parameters: &confirmation [{name: confirmation, in: path, required: true, schema: *text}]
      requestBody: &approval {required: true, content: {application/json: {schema: {type: object, required: [approve], properties: {approve: *flag}, additionalProperties: false}}}}
      responses: *run
  /v1/confirmations/{confirmation}:
    post:
      operationId: confirmCall
      summary: Answer the confirmation that a call with confirm=ask waits for
      description: Only an admin can approve.
      security: *callers
      parameters: *confirmation
      requestBody: *approval
      responses:
        "200":
          description: What the first request would have answered.
          content: {application/json: {schema: {oneOf: [*toolResult, {$ref: "#/components/schemas/Outcome"}]}}}
        default: *error

  /v1/caller:
    get:
      operationId: showCaller
      summary: Whose token or pass this is
      security: *everyRole
      responses:
        "200":
          description: The caller.
          content:
            application/json:
              schema:
                type: object
                required: [caller, role, self_approve]
                properties: {caller: *text, role: {type: string, enum: [caller, viewer, approver, admin]}, self_approve: {type: boolean}}
        default: *error
  /v1/approvals:
    get:
      operationId: listApprovals
      summary: The risky calls that wait for an approver
      security: *viewers
      parameters: [{name: state, in: query, schema: {type: string, enum: [pending, approved, denied, all], default: pending}}]
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema: {type: object, required: [approvals], properties: {approvals: {type: array, items: {$ref: "#/components/schemas/Approval"}}}}
        default: *error
  /v1/approvals/{approval}:
    parameters: [{name: approval, in: path, required: true, schema: *text}]
    get:
      operationId: showApproval
      summary: One approval
      security: *everyRole
      responses: &oneApproval
        "200": {description: The approval., content: {application/json: {schema: {$ref: "#/components/schemas/Approval"}}}}
        default: *error
    post:
      operationId: answerApproval
      summary: Approve or deny a call
      description: Nobody approves their own.
      security: [{admin: []}, {approver: []}]
      requestBody: *approval
      responses: *oneApproval

  /mcp:
    description: The Streamable HTTP transport of the Model Context Protocol, which defines the messages and headers.
    post:
      operationId: mcpSend
      summary: Send a JSON-RPC message
      security: *callers
      requestBody: {required: true, content: *object}
      responses:
        "200": {description: The answer., content: {application/json: {}, text/event-stream: {}}}
        "202": {description: A notice or an answer was taken.}
        default: &mcpError
          description: A refusal by the host or by the transport.
          content: {application/json: {}, text/plain: {}}
    get:
      operationId: mcpListen
      summary: Listen to a session's notices
      security: *callers
      parameters: &session [{name: Mcp-Session-Id, in: header, required: true, schema: *text}]
      responses: {"200": {description: The notices., content: {text/event-stream: {}}}, default: *mcpError}
    delete:
      operationId: mcpEnd
      summary: End a session
      security: *callers
      parameters: *session
      responses: {"204": {description: It has ended.}, default: *mcpError}

components:
  securitySchemes:
    admin: {type: http, scheme: bearer, description: "The file token in the state folder, PLUGHOST_TOKEN, a named admin's token, or a pass."}
    approver: {type: http, scheme: bearer, description: The token or pass of an approver.}
    viewer: {type: http, scheme: bearer, description: The token or pass of a viewer or an approver.}
    caller: {type: http, scheme: bearer, description: "The file call-token in the state folder, or the token of a named caller."}
  responses:
    Error:
      description: A refusal or a failure. Its code decides the status.
      headers: {Retry-After: {description: "With unavailable or rate_limited: in how many seconds to try again, if that is known.", schema: {type: integer}}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
  schemas:
    Failure:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message]
          properties:
            code:
              type: string
              enum: [invalid, unauthorized, denied, not_found, method_not_allowed, conflict, too_large,
                tool_error, confirmation_required, rate_limited, internal, plugin_fault, unavailable, timeout]
            message: *text
            plugin: {type: string, description: The plugin that refused or failed.}
        trace: *traced
        confirmation:
          description: The call that needs confirmation, with its final arguments and its secrets masked. It has an id if it waits.
          type: object
          required: [tool, args, risk]
          properties: {id: *text, tool: *text, args: {type: object}, risk: &risk {type: string, enum: [low, medium, high]}, redirected_by: *text}
        approval:
          description: What a named caller's risky call waits for. Once that is approved, the same call runs.
          type: object
          required: [id, expires]
          properties: {id: *text, expires: *time}
        output: {description: The answer of a run that has ended without an approval.}
    Approval:
      type: object
      description: Its own caller gets only id, state and expires.
      required: [id, state, expires]
      properties:
        id: *text
        caller: *text
        tool: *text
        risk: *risk
        args: {type: object, description: "The final arguments, with secrets masked."}
        plugin: {type: string, description: The plugin that makes the call on the caller's behalf.}
        redirected_by: *text
        state: {type: string, enum: [pending, approved, denied]}
        answered_by: *text
        time: *time
        expires: *time
    State:
      type: string
      enum: [idle, starting, active, stopping, draining, unloading, reloading, stopped, degraded, blocked, failed, disabled]
    Plugin:
      type: object
      required: &pluginRequires [name, version, state, pinned, guard, required, description, category, dependencies, optional_dependencies,
        events, tools, reads, writes, counts, usage, history]
      properties: &pluginFields
        name: *text
        version: {type: string, description: "The one that serves or, if none does, the one that would."}
        state: *state
        reason: {type: string, description: Why the state was entered.}
        error: {type: string, description: "Why the plugin does not serve, or why its last change was refused."}
        warnings: {type: array, items: *text, description: "What works, but is probably not as it was meant."}
        last_crash: {type: string, description: "How its process last ended unasked, with its last output."}
        progress: {type: string, description: What a slow step is doing.}
        incoming: {type: string, description: "A version that will serve with no further edit, unless a rollback cancels it."}
        rollout: &rollout {type: object, description: What new code gets., properties: {compare: {type: integer}, canary: {type: array, items: {type: integer}}}}
        candidate: &candidate {$ref: "#/components/schemas/Candidate"}
        deployed: {type: boolean, description: "It comes from a deployment, and so is the same on every host of the fleet."}
        pinned: {type: boolean, description: A rollback holds it at this version.}
        pinned_with: {type: array, items: *text, description: The plugins whose pins a reload would lift too.}
        pin: {type: object, description: Why it is pinned., required: [reason, time], properties: {reason: *text, dropped: *flag, by: *text, time: *time}}
        probation_until: *time
        retry_at: {type: string, format: date-time, description: When the host will by itself try again what failed.}
        not_restored: {type: array, items: *text, description: What the rollback in force could not take back.}
        guard: {type: boolean, description: It has a hook without which calls are refused.}
        required: {type: boolean, description: The settings allow no call without it.}
        refusing: {type: string, description: "Which calls are refused because it does not serve, or keeps failing."}
        written: {type: array, items: *text, description: The files that it wrote beside its code.}
        set_aside:
          type: array
          description: Those that gave way to another file of the same path.
          items: {type: object, required: [path, kept_at], properties: {path: *text, kept_at: *text}}
        would_set_aside: {type: array, items: *text, description: "Those that would, if what its folder holds were loaded."}
        pid: &integer {type: integer}
        confinement: {type: string, description: What is and is not enforced.}
        digest: *text
        dir: *text
        shadowed: &names {type: array, items: *text}
        description: *text
        category: *text
        dependencies: *texts
        optional_dependencies: *texts
        events: *names
        tools: *names
        reads: *names
        writes: *names
        config_schema: &schema {description: A JSON Schema., type: [object, boolean]}
        counts:
          type: object
          required: [calls, faults, running, reloads, crashes]
          properties: {calls: *integer, faults: *integer, running: *integer, reloads: *integer, crashes: *integer}
        usage: {type: array, items: {$ref: "#/components/schemas/Usage"}}
        history: {type: array, description: "What a rollback can restore, newest first.", items: {$ref: "#/components/schemas/PastVersion"}}
    ChangedPlugin:
      type: object
      required: *pluginRequires
      properties: {<<: *pluginFields, effects: *effects}
    Candidate:
      type: object
      description: A new version that runs beside the one that serves. Only an admin gets reason, differences and noise.
      required: [version, digest, stage, share, reason, since, canary, compared, differences, old, new]
      properties:
        version: *text
        digest: *text
        stage: {type: string, enum: [comparing, held, canary]}
        share: {type: integer, description: The percentage of tasks that it takes.}
        reason: {type: string, description: "Why it is held, or what it waits for."}
        since: {type: string, format: date-time, description: When it reached this stage and share.}
        canary: {type: [array, "null"], items: *integer, description: All the shares that it is to take.}
        compared: {type: integer, description: The sampled calls that both versions have answered.}
        differences: {type: array, description: The most frequent first., items: {$ref: "#/components/schemas/Difference"}}
        noise: {type: array, items: *text, description: "The fields that were ignored, since they differ between two runs of the old version."}
        old: {$ref: "#/components/schemas/Figures"}
        new: {$ref: "#/components/schemas/Figures"}
    Difference:
      type: object
      required: [tool, field, calls, of, summary, examples]
      properties:
        tool: *text
        field: {type: string, description: "A path in the result, such as lines[].tax. It is empty for the answer as a whole."}
        calls: {type: integer, description: Those in which it differs.}
        of: {type: integer, description: The calls of the tool that were compared.}
        summary: *text
        examples:
          type: array
          description: Secrets are redacted, long values cut, and absent ones left out.
          items: {type: object, required: [args], properties: {args: {}, old: {}, new: {}}}
    Figures:
      type: object
      description: How one version has fared at the canary's present share.
      required: [calls, faults, errors, p50_ms, p95_ms]
      properties:
        calls: *integer
        faults: *integer
        errors: {type: integer, description: The other calls that ended in an error.}
        p50_ms: {type: number}
        p95_ms: {type: number}
    Deployment:
      type: object
      required: [plugins, hosts]
      properties:
        plugins: {type: array, items: {$ref: "#/components/schemas/DeployedPlugin"}}
        hosts: {type: array, description: The final stage of each plugin on each host., items: {$ref: "#/components/schemas/HostProgress"}}
    DeployedPlugin:
      type: object
      required: [name, version, digest, unchanged]
      properties: {name: *text, version: *text, digest: *text, unchanged: {type: boolean, description: The fleet had this version and config already.}, candidate: *candidate, notes: *lines}
    HostProgress:
      type: object
      required: [host, plugin, version, stage]
      properties:
        host: *text
        plugin: *text
        version: *text
        stage: {type: string, enum: [proving, proved, following, candidate, serving, disabled, stuck, silent]}
        detail: {type: string, description: "What the host is doing, or why the version does not serve there."}
    Host:
      type: object
      required: [id, name, self, started, seen, silent, ready, stopping, revision, lagging, plugins]
      properties:
        id: *text
        name: *text
        self: {type: boolean, description: It is the one that answers.}
        started: *time
        seen: *time
        silent: {type: boolean, description: "It has died, or is cut off from the database."}
        ready: *flag
        stopping: *flag
        revision: {type: integer, description: The last of the fleet's changes that it has taken in.}
        lagging: {type: boolean, description: It does not serve all that the fleet has agreed on.}
        reason: {type: string, description: Why it lags.}
        plugins: {type: array, items: {$ref: "#/components/schemas/HostPlugin"}}
        rollouts: {type: object, description: "Those in its settings, by plugin.", additionalProperties: *rollout}
    HostPlugin:
      type: object
      required: [name, version, digest, state, deployed, pinned, lagging, changing]
      properties: {name: *text, version: *text, digest: *text, state: *state, deployed: *flag, pinned: *flag, lagging: *flag, changing: *flag, progress: *text, error: *text, candidate: *text, set_aside: *text}
    Effect:
      type: object
      required: [kind, message]
      properties: {kind: {type: string, enum: [stops, refuses, unguards, unhooks, restores, drops, takes_back, keeps, sets_aside, unpins, cancels, skips, restarts, uncovers, takes_along, unheard, one_host]}, message: *text}
    Alert:
      type: object
      required: [kind, message]
      properties: {kind: {type: string, enum: [calls_refused, settings_refused, history_failing, bad_certificate, cut_off, hosts_lagging, candidate_held, restart_needed, not_ready, unmatched_pattern, short_token, shared_store]}, message: *text, plugin: *text}
    PastVersion:
      type: object
      required: [version, digest, time, proven]
      properties:
        version: *text
        digest: *text
        time: *time
        proven: {type: boolean, description: It served a whole probation period.}
        obstacle: {type: string, description: Why a rollback to it would be refused.}
        with: {type: array, items: *text, description: The plugins that a rollback to it would take along.}
        settings: {type: array, items: *text, description: The keys of the config that a rollback to it would take back.}
        not_restored: {type: array, items: *text, description: What a rollback to it could not take back.}
    Usage:
      type: object
      required: [kind, name, calls, failures, timeouts, p50_ms, p95_ms, timeout_ms, suggested_timeout_ms]
      properties:
        kind: {type: string, enum: [tool, skill, model, slot]}
        name: *text
        calls: *integer
        failures: *integer
        timeouts: *integer
        p50_ms: &number {type: number}
        p95_ms: *number
        timeout_ms: *number
        suggested_timeout_ms: *number
    InstallReport:
      type: object
      required: [plugin, dir, source, changed]
      properties:
        plugin: *text
        dir: *text
        source: *text
        ref: *text
        path: *text
        version: *text
        commit: *text
        hooks: &facts {type: [array, "null"], items: *text}
        reaches: *facts
        needs: *facts
        notes: *lines
        changed: *flag
        previous: {type: object, properties: {version: *text, commit: *text}}
        gained: &summary {type: object, properties: {hooks: *facts, reaches: *facts, needs: *facts}}
        lost: *summary
        packages: *lines
        files: *lines
    Change:
      type: object
      required: [path, kind]
      properties: {path: *text, kind: {type: string, enum: [added, removed, changed]}}
    LogEntry:
      type: object
      required: [time, plugin, version, level, message]
      properties: {time: *time, plugin: *text, version: *text, level: *text, message: *text, fields: {type: object}}
    JournalEntry:
      type: object
      required: [time, plugin, version, state, reason]
      properties:
        time: *time
        plugin: *text
        version: *text
        state: *state
        reason: *text
        by: {type: string, description: The caller whose command led to it.}
        outcome: {type: string, enum: [replaced, reconfigured, rolled_back, refused, crashed, gap, installed, approved, denied]}
        host: &hostName {type: string, description: "In a fleet, the name of the host that it comes from."}
    CallRecord:
      type: object
      required: [id, time, caller, tool, kind, source, version, outcome, duration_ms, approved_by]
      properties:
        id: {type: string, description: The call_id that hooks saw.}
        time: {type: string, format: date-time, description: When it ended.}
        caller: *text
        tool: *text
        kind: *text
        source: *text
        version: *text
        outcome: {type: string, description: "ok, canceled, an error's code, or unknown."}
        duration_ms: *number
        approved_by: *text
        host: *hostName
    CallBucket:
      type: object
      required: [time, calls, errors, p50_ms, p95_ms]
      properties: {time: *time, calls: *integer, errors: *integer, p50_ms: *number, p95_ms: *number}
    Hook:
      type: object
      required: [plugin, version, priority, guard, on_failure]
      properties:
        plugin: *text
        version: *text
        priority: *integer
        guard: *flag
        tools: *names
        kinds: {type: array, description: "What it sees, if not just tools.", items: {type: string, enum: [tool, skill, prompt, resource]}}
        on_failure: {type: string, enum: [fail, skip]}
    Tool:
      type: object
      required: [name, alias, plugin, description, read_only, risk, confirm, concurrent, degraded]
      properties:
        name: *text
        alias: &alias {type: string, description: The name that models and MCP clients see.}
        plugin: *text
        description: *text
        parameters: *schema
        returns: *schema
        read_only: *flag
        risk: *risk
        confirm: *flag
        concurrent: *flag
        degraded: *flag
        extra: {type: object, description: What else an MCP server says of the tool.}
    Skill:
      type: object
      required: [name, alias, plugin, description, instructions]
      properties: {name: *text, alias: *alias, plugin: *text, description: *text, category: *text, keywords: *names, parameters: *schema, instructions: *flag}
    Trace:
      type: array
      items:
        type: object
        required: [plugin, version, event, outcome, duration_ms]
        properties:
          plugin: *text
          version: *text
          event: *text
          outcome: {type: string, description: "passed, changed, answered, retry, or an error's code."}
          duration_ms: *number
    Outcome:
      type: object
      required: [payload, context]
      properties:
        payload: {}
        context: {type: object}
        answer: {}
        retry: {type: object}
        by: {type: string, description: The plugin that answered or asked for a retry.}
        trace: *traced
    Output:
      type: object
      required: [output]
      properties: {output: {description: "Text, unless a skill, parser or hook gave another value."}, trace: *traced}
    Progress:
      type: object
      required: [step]
      properties: {step: *integer, text: *text, tool: *text}
