"use strict";

const { Answer, CallError, Deny, Retry, ToolError } = require("./errors.js");
const { tool } = require("./tool.js");

module.exports = { Answer, CallError, Deny, Retry, ToolError, tool };
