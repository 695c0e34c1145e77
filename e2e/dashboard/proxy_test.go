package dashboard_test

const proxyName = "plughost.test"
