-- An audit as people write them for any database: one statement, with its work done by correlated subqueries.
select * from (

select 'Audit table batches' as Test, NULL as Batch, case when
    (select count(distinct BatchID) from Audit) = 3 and (select max(BatchID) from Audit) = 3
then 'OK' else 'Mismatch' end as Result, 'Three batches' as Description

union
select 'DImessages validation reports', BatchID, Result, 'Each batch has 24 counts' from (
    select distinct BatchID, (case when
        (select count(*) from DImessages where BatchID = a.BatchID and MessageType = 'Validation') = 24
    then 'OK' else 'Mismatch' end) as Result
    from DImessages a
) o

union
select 'DimBroker row count', NULL, case when
    (select count(*) from DimBroker) =
    (select Value from Audit where DataSet = 'DimBroker' and Attribute = 'HR_BROKERS')
then 'OK' else 'Mismatch' end, 'As many as the source'

union
select 'DimAccount EndDate', NULL, case when
    (select count(*) from DimAccount) =
    (select count(*) from DimAccount a join DimAccount b on a.AccountID = b.AccountID and a.EndDate = b.EffectiveDate) +
    (select count(*) from DimAccount where EndDate = '9999-12-31')
then 'OK' else 'Mismatch' end, 'Versions form a chain'

union
select 'DimAccount Overlap', NULL, case when
    (select count(*) from DimAccount a where exists (select * from DimAccount b
        where a.AccountID = b.AccountID and a.SK_AccountID <> b.SK_AccountID
        and a.EffectiveDate >= b.EffectiveDate and a.EffectiveDate < b.EndDate)) = 0
then 'OK' else 'Mismatch' end, 'Versions do not overlap'

union
select 'DimAccount EffectiveDate', BatchID, Result, 'Versions start within their batch' from (
    select distinct BatchID, (case when
        (select count(*) from DimAccount where BatchID = a.BatchID and (
            EffectiveDate < (select Date from Audit where DataSet = 'Batch' and Attribute = 'FirstDay' and BatchID = a.BatchID) or
            EffectiveDate > (select Date from Audit where DataSet = 'Batch' and Attribute = 'LastDay' and BatchID = a.BatchID)
        )) = 0
    then 'OK' else 'Mismatch' end) as Result
    from Audit a where BatchID in (1, 2, 3)
) o

union
select 'DimCustomer row count', BatchID, Result, 'A version for each change' from (
    select distinct BatchID, (case when
        (select count(*) from DimCustomer where BatchID = a.BatchID) >=
        (select Value from Audit where DataSet = 'DimCustomer' and Attribute = 'C_NEW' and BatchID = a.BatchID) +
        (select Value from Audit where DataSet = 'DimCustomer' and Attribute = 'C_INACT' and BatchID = a.BatchID) +
        (select Value from Audit where DataSet = 'DimCustomer' and Attribute = 'C_UPDCUST' and BatchID = a.BatchID) -
        (select Value from Audit where DataSet = 'DimCustomer' and Attribute = 'C_ID_HIST' and BatchID = a.BatchID)
    then 'OK' else 'Mismatch' end) as Result
    from Audit a where BatchID in (1, 2, 3)
) o

union
select 'DimCustomer inactive customers', BatchID, Result, 'As many as the source' from (
    select distinct BatchID, (case when
        cast((select MessageData from DImessages where MessageType = 'Validation' and BatchID = a.BatchID
            and MessageSource = 'DimCustomer' and MessageText = 'Inactive customers') as bigint) =
        (select sum(Value) from Audit where DataSet = 'DimCustomer' and Attribute = 'C_INACT' and BatchID <= a.BatchID)
    then 'OK' else 'Mismatch' end) as Result
    from Audit a where BatchID in (1, 2, 3)
) o

union
select 'DimCustomer customer tier alerts', BatchID, Result, 'An alert for each bad tier' from (
    select distinct BatchID, (case when
        (select count(*) from (select MessageData from DImessages
            where MessageType = 'Alert' and MessageText = 'Invalid customer tier' and BatchID = a.BatchID) x) =
        (select Value from Audit where DataSet = 'DimCustomer' and Attribute = 'C_TIER_INV' and BatchID = a.BatchID)
    then 'OK' else 'Mismatch' end) as Result
    from Audit a where BatchID in (1, 2, 3)
) o

union
select 'DimCustomer LocalTaxRate', NULL, case when
    (select count(*) from DimCustomer) =
    (select count(*) from DimCustomer c, TaxRate t where c.LocalTaxRateDesc = t.TX_NAME and c.LocalTaxRate = t.TX_RATE)
then 'OK' else 'Mismatch' end, 'Rates are those of TaxRate'

union
select 'DimCompany Industry', NULL, case when
    (select count(*) from DimCompany) =
    (select count(*) from DimCompany where Industry in (select distinct IN_NAME from Industry))
then 'OK' else 'Mismatch' end, 'Industries are known'

union
select 'Prospect SK_RecordDateID', BatchID, Result, 'Recorded within the batch' from (
    select distinct BatchID, (case when
        (select count(*) from Prospect p where BatchID = a.BatchID and
            (select DateValue from DimDate where SK_DateID = p.SK_RecordDateID) <
            (select Date from Audit where DataSet = 'Batch' and Attribute = 'FirstDay' and BatchID = a.BatchID)) = 0
    then 'OK' else 'Mismatch' end) as Result
    from Audit a where BatchID in (1, 2, 3)
) o

union
select 'FactWatches row count', BatchID, Result, 'Grows as the source says' from (
    select distinct BatchID, (case when
        cast((select MessageData from DImessages where MessageType = 'Validation' and BatchID = a.BatchID
            and MessageSource = 'FactWatches' and MessageText = 'Row count') as bigint) -
        cast((select MessageData from DImessages where MessageType = 'Validation' and BatchID = a.BatchID - 1
            and MessageSource = 'FactWatches' and MessageText = 'Row count') as bigint) =
        (select Value from Audit where DataSet = 'FactWatches' and Attribute = 'WH_ACTIVE' and BatchID = a.BatchID)
    then 'OK' else 'Mismatch' end) as Result
    from Audit a where BatchID in (1, 2, 3)
) o

union
select 'FactWatches active watches', BatchID, Result, 'A row or a removal for each record' from (
    select distinct BatchID, (case when
        cast((select MessageData from DImessages where MessageType = 'Validation' and BatchID = a.BatchID
            and MessageSource = 'FactWatches' and MessageText = 'Row count') as bigint) +
        cast((select MessageData from DImessages where MessageType = 'Validation' and BatchID = a.BatchID
            and MessageSource = 'FactWatches' and MessageText = 'Inactive watches') as bigint) =
        (select sum(Value) from Audit where DataSet = 'FactWatches' and Attribute = 'WH_RECORDS' and BatchID <= a.BatchID)
    then 'OK' else 'Mismatch' end) as Result
    from Audit a where BatchID in (1, 2, 3)
) o

union
select 'FactWatches SK_CustomerID', NULL, case when
    (select count(*) from FactWatches) =
    (select count(*) from FactWatches a join DimCustomer c on a.SK_CustomerID = c.SK_CustomerID
        and c.EffectiveDate <= (select DateValue from DimDate where SK_DateID = a.SK_DateID_DatePlaced)
        and (select DateValue from DimDate where SK_DateID = a.SK_DateID_DatePlaced) <= c.EndDate)
then 'OK' else 'Mismatch' end, 'The version is that of the day'

union
select 'FactWatches date check', BatchID, Result, 'Changed within the batch' from (
    select distinct BatchID, (case when
        (select count(*) from FactWatches w where w.BatchID = a.BatchID and (
            w.SK_DateID_DateRemoved is null and (
                (select DateValue from DimDate where SK_DateID = w.SK_DateID_DatePlaced) >
                (select Date from Audit where DataSet = 'Batch' and Attribute = 'LastDay' and BatchID = a.BatchID) or
                (select DateValue from DimDate where SK_DateID = w.SK_DateID_DatePlaced) <
                (select Date from Audit where DataSet = 'Batch' and Attribute = 'FirstDay' and BatchID = a.BatchID)
            ) or w.SK_DateID_DateRemoved is not null and (
                (select DateValue from DimDate where SK_DateID = w.SK_DateID_DateRemoved) >
                (select Date from Audit where DataSet = 'Batch' and Attribute = 'LastDay' and BatchID = a.BatchID) or
                (select DateValue from DimDate where SK_DateID = w.SK_DateID_DateRemoved) <
                (select Date from Audit where DataSet = 'Batch' and Attribute = 'FirstDay' and BatchID = a.BatchID) or
                SK_DateID_DatePlaced > SK_DateID_DateRemoved
            ))) = 0
    then 'OK' else 'Mismatch' end) as Result
    from Audit a where BatchID in (1, 2, 3)
) o

union
select 'DimTrade row count', BatchID, Result, 'As many as the source' from (
    select distinct BatchID, (case when
        cast((select MessageData from DImessages where MessageType = 'Validation' and BatchID = a.BatchID
            and MessageSource = 'DimTrade' and MessageText = 'Row count') as bigint) =
        (select sum(Value) from Audit where DataSet = 'DimTrade' and Attribute = 'T_NEW' and BatchID <= a.BatchID)
    then 'OK' else 'Mismatch' end) as Result
    from Audit a where BatchID in (1, 2, 3)
) o

union
select 'DimTrade SK_AccountID', NULL, case when
    (select count(*) from DimTrade) =
    (select count(*) from DimTrade a join DimAccount c on a.SK_AccountID = c.SK_AccountID
        and c.EffectiveDate <= (select DateValue from DimDate where SK_DateID = a.SK_CreateDateID)
        and (select DateValue from DimDate where SK_DateID = a.SK_CreateDateID) <= c.EndDate)
then 'OK' else 'Mismatch' end, 'The version is that of the day'

union
select 'DimTrade date check', BatchID, Result, 'Changed within the batch' from (
    select distinct BatchID, (case when
        (select count(*) from DimTrade w where w.BatchID = a.BatchID and (
            w.SK_CloseDateID is null and (
                (select DateValue from DimDate where SK_DateID = w.SK_CreateDateID) >
                (select Date from Audit where DataSet = 'Batch' and Attribute = 'LastDay' and BatchID = a.BatchID) or
                (select DateValue from DimDate where SK_DateID = w.SK_CreateDateID) <
                case when w.Type like 'Limit%'
                then (select Date from Audit where DataSet = 'Batch' and Attribute = 'FirstDay' and BatchID = 1)
                else (select Date from Audit where DataSet = 'Batch' and Attribute = 'FirstDay' and BatchID = a.BatchID) end
            ) or w.SK_CloseDateID is not null and (
                (select DateValue from DimDate where SK_DateID = w.SK_CloseDateID) >
                (select Date from Audit where DataSet = 'Batch' and Attribute = 'LastDay' and BatchID = a.BatchID) or
                (select DateValue from DimDate where SK_DateID = w.SK_CloseDateID) <
                (select Date from Audit where DataSet = 'Batch' and Attribute = 'FirstDay' and BatchID = a.BatchID) or
                SK_CloseDateID < SK_CreateDateID
            ))) = 0
    then 'OK' else 'Mismatch' end) as Result
    from Audit a where BatchID in (1, 2, 3)
) o

union
select 'Financial FI_YEAR', NULL, case when
    (select count(*) from Financial where
        FI_YEAR < year((select Date from Audit where DataSet = 'Batch' and Attribute = 'FirstDay' and BatchID = 1)) or
        FI_YEAR > year((select Date from Audit where DataSet = 'Batch' and Attribute = 'LastDay' and BatchID = 1))) = 0
then 'OK' else 'Mismatch' end, 'Years lie within the first batch'

union
select 'FactMarketHistory row count', BatchID, Result, 'Grows as the source says' from (
    select distinct BatchID, (case when
        cast((select MessageData from DImessages where MessageType = 'Validation' and BatchID = a.BatchID
            and MessageSource = 'FactMarketHistory' and MessageText = 'Row count') as bigint) -
        cast((select MessageData from DImessages where MessageType = 'Validation' and BatchID = a.BatchID - 1
            and MessageSource = 'FactMarketHistory' and MessageText = 'Row count') as bigint) =
        (select Value from Audit where DataSet = 'FactMarketHistory' and Attribute = 'DM_RECORDS' and BatchID = a.BatchID)
    then 'OK' else 'Mismatch' end) as Result
    from Audit a where BatchID in (1, 2, 3)
) o

union
select 'FactMarketHistory SK_CompanyID', NULL, case when
    (select count(*) from FactMarketHistory) =
    (select count(*) from FactMarketHistory a join DimCompany c on a.SK_CompanyID = c.SK_CompanyID
        and c.EffectiveDate <= (select DateValue from DimDate where SK_DateID = a.SK_DateID)
        and (select DateValue from DimDate where SK_DateID = a.SK_DateID) <= c.EndDate)
then 'OK' else 'Mismatch' end, 'The version is that of the day'

union
select 'FactMarketHistory SK_DateID', BatchID, Result, 'Prices are of the day before' from (
    select distinct BatchID, (case when
        (select count(*) from FactMarketHistory m where m.BatchID = a.BatchID and (
            (select DateValue from DimDate where SK_DateID = m.SK_DateID) <
            (select Date from Audit where DataSet = 'Batch' and Attribute = 'FirstDay' and BatchID = a.BatchID) - interval '1' day or
            (select DateValue from DimDate where SK_DateID = m.SK_DateID) >=
            (select Date from Audit where DataSet = 'Batch' and Attribute = 'LastDay' and BatchID = a.BatchID))) = 0
    then 'OK' else 'Mismatch' end) as Result
    from Audit a where BatchID in (1, 2, 3)
) o

union
select 'FactHoldings CurrentTradeID', NULL, case when
    (select count(*) from FactHoldings) =
    (select count(*) from FactHoldings a, DimTrade t
        where a.CurrentTradeID = t.TradeID and a.SK_DateID = t.SK_CloseDateID and a.SK_TimeID = t.SK_CloseTimeID)
then 'OK' else 'Mismatch' end, 'The trade closed at that moment'

union
select 'FactCashBalances SK_CustomerID', NULL, case when
    (select count(*) from FactCashBalances) =
    (select count(*) from FactCashBalances a join DimCustomer c on a.SK_CustomerID = c.SK_CustomerID
        and c.EffectiveDate <= (select DateValue from DimDate where SK_DateID = a.SK_DateID)
        and (select DateValue from DimDate where SK_DateID = a.SK_DateID) <= c.EndDate)
then 'OK' else 'Mismatch' end, 'The version is that of the day'

union
select 'Batch row count: ' || MessageSource, BatchID, Result, 'Tables do not shrink' from (
    select distinct MessageSource, BatchID, (case when
        cast((select MessageData from DImessages where MessageType = 'Validation' and MessageText = 'Row count'
            and MessageSource = m.MessageSource and BatchID = a.BatchID) as bigint) >=
        cast((select MessageData from DImessages where MessageType = 'Validation' and MessageText = 'Row count'
            and MessageSource = m.MessageSource and BatchID = a.BatchID - 1) as bigint)
    then 'OK' else 'Mismatch' end) as Result
    from (select distinct BatchID from Audit where BatchID in (1, 2, 3)) a,
        (select MessageSource from DImessages where MessageText = 'Row count' and BatchID = 0) m
) o

union
select 'Data visibility row counts: ' || MessageSource, NULL, Result, 'No count exceeds a later one' from (
    select distinct MessageSource, (case when
        (select count(*) from DImessages m1 join DImessages m2
            on m2.MessageType in ('Visibility_1', 'Visibility_2') and m2.MessageText = 'Row count'
            and m2.MessageSource = m1.MessageSource and m2.MessageDateAndTime > m1.MessageDateAndTime
        where m1.MessageType in ('Visibility_1', 'Visibility_2') and m1.MessageText = 'Row count'
            and m1.MessageSource = m.MessageSource
            and cast(m1.MessageData as bigint) > cast(m2.MessageData as bigint)) = 0
    then 'OK' else 'Mismatch' end) as Result
    from DImessages m where MessageType = 'Visibility_1'
) o

) q order by Test, Batch
