---@meta native.task
-- Types of runtime/core/task.c.

---@alias native.TaskStatus "alive"|"done"|"failed"|"cancelled"

---@class native.Task
---@field wait fun(self: native.Task, seconds?: number): native.TaskStatus, any
---@field outcome fun(self: native.Task): native.TaskStatus, any the status, and the result or error
---@field cancel fun(self: native.Task)

---@class native.Condition
---@field wait fun(self: native.Condition, seconds?: number): boolean false if the time ran out
---@field notify fun(self: native.Condition) wakes all that wait now

---@class native.task
---@field spawn fun(body: function, detached?: boolean): native.Task
---@field condition fun(): native.Condition
---@field context fun(): any what the running task inherited or has set
---@field set_context fun(context: any)
local task
return task
