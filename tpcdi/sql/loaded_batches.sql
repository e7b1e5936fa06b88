-- Each batch adds its row in its own transaction, so that a run can go on from the last whole one. Its date
-- and the size of its files tell one source from another. The key keeps two runs from both loading a batch.
CREATE TABLE LoadedBatches (
    BatchID INT PRIMARY KEY,
    BatchDate DATE NOT NULL,
    SourceBytes BIGINT NOT NULL,
    Pipeline VARCHAR NOT NULL,  -- The folder of a user's own, or empty.
    Rules INT NOT NULL  -- The edition of the transformation rules.
);
