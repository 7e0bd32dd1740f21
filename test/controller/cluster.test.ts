// These suites share one API server and one controller, which take seconds to start.
import './cluster/namespaces.ts';
import './cluster/pods.ts';
import './cluster/policies.ts';
import './cluster/callers.ts';
import './cluster/keys.ts';
