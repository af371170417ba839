-- If a template's coarsest shape is not among these, none of its patterns is clustered.
SELECT shape FROM clusters WHERE remote = 0 AND twist = -1 AND classes = 1;
