"use strict";

const { Answer, CallError, Deny, Retry, ToolError } = require("./errors.js");

module.exports = { Answer, CallError, Deny, Retry, ToolError };
