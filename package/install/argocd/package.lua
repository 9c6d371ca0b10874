-- The health of a Crossplane package. It is unhealthy all through a normal install, so that is not Degraded.
local good, message = 0, "Waiting for Crossplane."
for _, condition in ipairs((obj.status or {}).conditions or {}) do
  if condition.type == "Installed" or condition.type == "Healthy" then
    -- Just after an upgrade the conditions are still those of the old version.
    local generation = condition.observedGeneration or obj.metadata.generation
    if condition.status == "True" and generation == obj.metadata.generation then
      good = good + 1
    else
      message = condition.message or message
    end
  end
end
if good == 2 then
  return { status = "Healthy" }
end
return { status = "Progressing", message = message }
