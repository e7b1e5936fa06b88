INSERT INTO DimBroker
SELECT
    surrogate_key_int64() OVER (PARTITION BY EmployeeID) AS SK_BrokerID,
    EmployeeID                                           AS BrokerID,
    ManagerID,
    not_empty(EmployeeFirstName, 'EmployeeFirstName')    AS FirstName,
    not_empty(EmployeeLastName, 'EmployeeLastName')      AS LastName,
    EmployeeMI                                           AS MiddleInitial,
    EmployeeBranch                                       AS Branch,
    EmployeeOffice                                       AS Office,
    EmployeePhone                                        AS Phone,
    true                                                 AS IsCurrent,
    $batch                                               AS BatchID,
    (SELECT min(DateValue) FROM DimDate)                 AS EffectiveDate,
    end_of_time()                                        AS EndDate
FROM HRFile
WHERE EmployeeJobCode = 314;

SELECT repeated('HR.csv', 'EmployeeID', BrokerID) FROM DimBroker GROUP BY BrokerID HAVING count(*) > 1;
