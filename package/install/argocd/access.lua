-- The health of a ClusterAccess.
local conditions = {}
for _, condition in ipairs((obj.status or {}).conditions or {}) do
  conditions[condition.type] = condition
end

local function health(status, condition)
  return { status = status, message = condition.type .. ": " .. (condition.message or condition.reason or "") }
end

if obj.metadata.deletionTimestamp then
  return { status = "Progressing", message = "Access is being revoked, and may still work." }
end

local synced, accepted, granted = conditions.Synced, conditions.Accepted, conditions.Granted
if synced and synced.status == "False" then
  return health(synced.reason == "ReconcilePaused" and "Suspended" or "Degraded", synced)
end
if accepted and accepted.status ~= "True" then
  return health("Degraded", accepted)
end
if not granted then
  return { status = "Progressing", message = "Waiting for Crossplane." }
end
-- A grant that has ended on its date is just what Git asks for.
if granted.reason == "Available" or granted.reason == "Ended" then
  return health("Healthy", granted)
end
if granted.reason == "InProgress" or granted.reason == "WaitingForCluster" then
  return health("Progressing", granted)
end
return health("Degraded", granted)
