// Package manifest reads and checks the two files that describe a plugin:
// manifest.json and config.json. The host reads them with this package, so a
// linter, a registry or an installer that uses it finds the same problems in them.
// It runs no plugin, uses no network, and leaves the folder's other files to `plughost check`.
//
// There are three steps, and each checks what can be known by then:
//
//   - [Read] turns a folder into a [Manifest]. It also reads folders in the Agent
//     Plugins and the Agent Skills format, whose content is in [Manifest.Parts].
//   - [Manifest.ParseConfig] turns the text of a config.json into a [Config].
//   - [Manifest.Expand] replaces the references in what the manifest says to run.
//
// A reference is ${env:NAME}, ${config.KEY} or ${data_dir} in a string. The files
// may have comments and trailing commas. All that is wrong with a file is
// returned at once, as [Problems] with lines and fields.
//
// To check the dependencies of several plugins, give each [Manifest.Node] to
// [depgraph.Resolve]. The fields of both files are described in docs/manifest.md.
package manifest
